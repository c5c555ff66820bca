"""Runs the rows of `tests/values.yaml`: an operation, its arguments, and a place for the result."""

from datetime import datetime, timedelta
from typing import Any

from tributary import Input, PluginError, conditions
from tributary.duration import parse_duration
from tributary.quantity import Quantity


def run(given: Input) -> list[list[Any]]:
    rows: list[list[Any]] = given.children()[0]["spec"]["value"]
    for row in rows:
        try:
            row[-1] = call(row[0], row[1:-1], given.now)
        except PluginError as error:
            row[-1] = "wrong type" if row[0] == "get" else str(error)
    return rows


def call(operation: str, args: list[Any], now: datetime) -> object:
    match operation:
        case "quantity":
            return str(Quantity(args[0]))
        case "add":
            return str(Quantity(args[0]) + Quantity(args[1]))
        case "subtract":
            return str(Quantity(args[0]) - Quantity(args[1]))
        case "sum":
            return str(sum(map(Quantity, args), Quantity()))
        case "compare":
            first, second = map(Quantity, args)
            return (first > second) - (first < second)
        case "float":
            return float(Quantity(args[0]))
        case "microseconds":
            return parse_duration(args[0]) // timedelta(microseconds=1)
        case "get":
            return conditions.get(args[0], args[1])
        case "isTrue":
            return conditions.is_true(args[0], args[1])
        case "create":
            return create(args[0], args[1])
        case "stamp":
            return conditions.stamped(create(args[0], ""), conditions.get(args[1], "Ready"), now)
    raise ValueError(f"there is no operation {operation}")


def create(holds: bool | None, message: str) -> conditions.Condition:
    return conditions.create("Ready", "Unknown" if holds is None else holds, "Counted", message)
