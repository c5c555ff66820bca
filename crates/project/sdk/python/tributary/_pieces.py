"""Exports the `pieces` of the project's `aggregate.py`."""

import json
from typing import Any

from wit_world import exports
from wit_world.exports import pieces as wire
from wit_world.imports import types

import aggregate as plugin

from . import pieces
from ._result import dump, dump_output
from ._wire import enter, lift_input, lower_needs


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
        if _STEPS.check is None:
            return types.Needs([])
        return enter(_STEPS.check, json.loads(config), lower=lower_needs)

    def summarize(self, input: wire.Input) -> str:
        config, piece = json.loads(input.config), lift_input(input)
        return enter(_STEPS.summarize, config, piece, lower=dump)

    def merge(self, partials: list[str], config: str) -> str:
        parsed = [json.loads(partial) for partial in partials]
        return enter(_STEPS.merge, json.loads(config), parsed, lower=dump)

    def finish(self, input: wire.Input, partial: str) -> wire.Output:
        config, shown = json.loads(input.config), lift_input(input)
        output = enter(_STEPS.finish, config, shown, json.loads(partial), lower=dump_output)
        return wire.Output(*output)
