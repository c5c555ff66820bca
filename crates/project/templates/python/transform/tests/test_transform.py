"""Unit tests, which need no build. Run them with pytest, or with:

PYTHONPATH=.tributary python3 -m unittest discover tests
"""

import unittest

from tributary import testing

from transform import Config, transform


class TransformTest(unittest.TestCase):
    def test_a_finished_pod_is_left_out(self) -> None:
        pod = {"status": {"phase": "Succeeded"}}
        self.assertIsNone(testing.transform(transform, Config(maxRestarts=3), pod))
