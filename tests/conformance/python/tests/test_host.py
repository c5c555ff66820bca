"""Runs the conformance plugin natively, against a fake host."""

import unittest
from typing import Any, cast

from tributary import Group, Json, Output, PluginError, reconcile, testing

from aggregate import aggregate


def run(action: str, text: str, **more: Json) -> Json:
    return testing.aggregate(aggregate, {"do": action, "text": text, **more}).status or {}


class HostTest(unittest.TestCase):
    def test_the_cache_gets_the_source_and_the_filter(self) -> None:
        def read(source: str, filter: testing.Filter) -> list[Group]:
            return [testing.group(source, [{"spec": filter.name}])]

        with testing.Host(cache=read):
            [group] = run("read", "settings", filter={"name": "main"})["result"]
        self.assertEqual((group["source"], group["specs"]), ("settings", ["main"]))
        self.assertRaisesRegex(PluginError, "Host", run, "read", "settings")

    def test_prometheus_gets_the_endpoint_and_the_expression(self) -> None:
        with testing.Host(prometheus=lambda endpoint, expression: {endpoint: expression}):
            self.assertEqual(run("query", "up"), {"result": {"main": "up"}})

    def test_the_log_is_collected(self) -> None:
        with testing.Host() as host:
            run("log", "a")
        levels = ["debug", "info", "warn", "error"]
        self.assertEqual(host.logs, [(level, f"{level} a") for level in levels])

    def test_a_result_is_checked_as_in_the_sandbox(self) -> None:
        self.assertRaisesRegex(ValueError, "ratio.* is nan", run, "mistake", "nan")

    def test_nothing_but_an_empty_list_passes_for_no_children(self) -> None:
        def call(output: object) -> list[Json]:
            return testing.reconcile(lambda *_: cast(reconcile.Output, output), {}).children

        wrong: Any = None
        self.assertEqual(call(reconcile.Output([])), [])
        for output, message in [
            (None, "must be a tributary.reconcile.Output, not None"),
            (Output(), "not an aggregator's Output"),
            (reconcile.Output(wrong), "children must be a list, not None"),
            (reconcile.Output([wrong]), r"children\[0\] must be a JSON object"),
            (reconcile.Output([], held=[wrong]), r"held\[0\] must be a Held"),
        ]:
            self.assertRaisesRegex(TypeError, message, call, output)
