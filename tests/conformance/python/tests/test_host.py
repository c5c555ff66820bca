"""Runs the conformance plugin natively, against a fake host."""

import unittest

from tributary import Group, Json, PluginError, testing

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
