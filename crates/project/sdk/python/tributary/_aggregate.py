"""Exports the project's `aggregate.py`."""

import json
import math
from datetime import datetime, timedelta

from wit_world import exports
from wit_world.exports import aggregate as wire
from wit_world.imports import types

import aggregate as plugin

from . import Input
from ._wire import check, enter, lift_group, lower_json


class Aggregate(exports.Aggregate):
    def check(self, config: str, subject: types.Subject) -> types.Needs:
        return enter(lambda: check(plugin, config, subject))

    def apply(self, input: wire.Input) -> wire.Output:
        return enter(lambda: _apply(input))


def _apply(given: wire.Input) -> wire.Output:
    groups = [lift_group(group) for group in given.children]
    shown = Input(json.loads(given.parent), groups, datetime.fromisoformat(given.now))
    output = plugin.aggregate(json.loads(given.config), shown)
    delay = output.requeue_after
    # Rounded up: a plugin that is woken before its deadline would only have to ask again.
    millis = None if delay is None else max(0, math.ceil(delay / timedelta(milliseconds=1)))
    return wire.Output(lower_json(output.status), millis)
