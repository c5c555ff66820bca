"""Unit tests, which need no build. Run them with pytest, or with:

PYTHONPATH=.tributary python3 -m unittest discover tests
"""

import unittest

from tributary import testing

from reconcile import Config, reconcile


class ReconcileTest(unittest.TestCase):
    def test_each_member_is_greeted(self) -> None:
        pool = {"metadata": {"name": "web"}, "spec": {"members": ["ada"]}}
        [child] = testing.reconcile(reconcile, Config(greeting="Hi"), parent=pool).children
        self.assertEqual(child["data"], {"greeting": "Hi, ada"})
