"""Exports the project's `aggregate.py`."""

import json

from wit_world import exports
from wit_world.exports import aggregate as wire
from wit_world.imports import types

import aggregate as plugin

from ._wire import check, enter, lift_input, lower_output


class Aggregate(exports.Aggregate):
    def check(self, config: str, subject: types.Subject) -> types.Needs:
        return enter(lambda: check(plugin, config, subject))

    def apply(self, input: wire.Input) -> wire.Output:
        config, shown = json.loads(input.config), lift_input(input)
        return wire.Output(*lower_output(enter(lambda: plugin.aggregate(config, shown))))
