"""Exports the project's `aggregate.py`."""

import json

from wit_world import exports
from wit_world.exports import aggregate as wire
from wit_world.imports import types

import aggregate as plugin

from ._result import dump_output
from ._wire import check, enter, lift_input


class Aggregate(exports.Aggregate):
    def check(self, config: str, subject: types.Subject) -> types.Needs:
        return check(plugin, config, subject)

    def apply(self, input: wire.Input) -> wire.Output:
        config, shown = json.loads(input.config), lift_input(input)
        return wire.Output(*enter(plugin.aggregate, config, shown, lower=dump_output))
