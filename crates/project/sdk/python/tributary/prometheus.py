"""Asks an endpoint that the Aggregation declares, during `aggregate` and `finish` only."""

import json

from wit_world.imports import prometheus

from . import Json, PluginError


def query(endpoint: str, expression: str) -> Json | None:
    """The `data` member of an instant query's response. Raises PluginError if the query failed.

    Never blocks: None means pending, and the host calls again when the answer is in.
    """
    match prometheus.query(endpoint, expression):
        case prometheus.Answer_Ready(text):
            data: Json = json.loads(text)
            return data
        case prometheus.Answer_Failed(cause):
            raise PluginError(cause)
        case _:
            return None
