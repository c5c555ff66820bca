"""Unit tests, which need no build. Run them with pytest, or with:

PYTHONPATH=.tributary python3 -m unittest discover tests
"""

import unittest

from tributary import testing

from aggregate import Config, aggregate


class AggregateTest(unittest.TestCase):
    def test_a_pod_with_no_status_is_not_running(self) -> None:
        pods = testing.group("pods", [{"status": {"phase": "Running"}}, {}])
        status = testing.aggregate(aggregate, Config(minimum=2), groups=[pods]).status
        assert status is not None
        self.assertEqual((status["running"], status["enough"]), (1, False))
