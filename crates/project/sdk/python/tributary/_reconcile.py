"""Exports the project's `reconcile.py`."""

import json
from datetime import datetime

from wit_world import exports
from wit_world.exports import reconcile as wire
from wit_world.imports import types

import reconcile as plugin

from . import cache  # noqa: F401 - `Input.sources` needs it, and a call can load no module.
from ._result import dump_children, dump_output
from ._wire import check, enter, lift_group
from .reconcile import Input, Output


class Reconcile(exports.Reconcile):
    def check(self, config: str, subject: types.Subject) -> types.Needs:
        return check(plugin, config, subject)

    def apply(self, input: wire.Input) -> wire.Output:
        shown = Input(
            parent=json.loads(input.parent),
            child_groups=[lift_group(group) for group in input.children],
            source_groups=[lift_group(group) for group in input.sources],
            now=datetime.fromisoformat(input.now),
            finalizing=input.finalizing,
        )
        return enter(plugin.reconcile, json.loads(input.config), shown, lower=_lower)


def _lower(output: Output) -> wire.Output:
    children = [wire.WantedChild(*child) for child in dump_children(output)]
    held = [
        wire.HeldChild(child.api_version, child.kind, child.namespace, child.name, child.reason)
        for child in output.held
    ]
    status, delay = dump_output(output)
    return wire.Output(status, children, held, output.finalized, delay)
