"""Asks a declared endpoint, during `aggregate`, `finish` and `reconcile` only."""

import json

from . import Json, PluginError, _host

if _host.IN_SANDBOX:
    from wit_world.imports import prometheus


def query(endpoint: str, expression: str) -> Json | None:
    """The `data` member of an instant query's response. Raises PluginError if the query failed.

    Never blocks: None means pending, and the host calls again when the answer is in.
    """
    _host.require_text(endpoint=endpoint, expression=expression)
    if not _host.IN_SANDBOX:
        return _host.native.query_prometheus(endpoint, expression)
    match prometheus.query(endpoint, expression):
        case prometheus.Answer_Ready(text):
            data: Json = json.loads(text)
            return data
        case prometheus.Answer_Failed(cause):
            raise PluginError(cause)
        case _:
            return None
