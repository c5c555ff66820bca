"""Exports the project's `transform.py`."""

import json

from wit_world import exports
from wit_world.imports import types

import transform as plugin

from ._result import dump_object
from ._wire import check, enter


class Transform(exports.Transform):
    def check(self, config: str, subject: types.Subject) -> types.Needs:
        return check(plugin, config, subject)

    def apply(self, object: str, config: str) -> str | None:
        return enter(plugin.transform, json.loads(config), json.loads(object), lower=dump_object)
