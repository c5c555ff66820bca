"""Exports the `pieces` of the project's `aggregate.py`."""

import json
from typing import Any

from wit_world import exports
from wit_world.exports import pieces as wire
from wit_world.imports import types

import aggregate as plugin

from . import pieces
from ._wire import dump, enter, lift_input, lower_needs, lower_output


def _find() -> pieces.Pieces[Any, Any]:
    found = getattr(plugin, "pieces", None)
    if not isinstance(found, pieces.Pieces):
        raise TypeError(
            "the project imports tributary.pieces, so aggregate.py must define "
            "`pieces = Pieces(summarize, merge, finish)`"
        )
    return found


_STEPS = _find()


class Pieces(exports.Pieces):
    def check(self, config: str) -> types.Needs:
        check = _STEPS.check
        return enter(lambda: lower_needs([] if check is None else check(json.loads(config))))

    def summarize(self, input: wire.Input) -> str:
        config, piece = json.loads(input.config), lift_input(input)
        return enter(lambda: dump(_STEPS.summarize(config, piece)))

    def merge(self, partials: list[str], config: str) -> str:
        parsed = [json.loads(partial) for partial in partials]
        return enter(lambda: dump(_STEPS.merge(json.loads(config), parsed)))

    def finish(self, input: wire.Input, partial: str) -> wire.Output:
        config, shown = json.loads(input.config), lift_input(input)
        output = enter(lambda: _STEPS.finish(config, shown, json.loads(partial)))
        return wire.Output(*lower_output(output))
