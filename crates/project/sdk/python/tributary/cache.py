"""Reads the declared sources, during `aggregate`, `finish` and `reconcile` only."""

from . import Group, PluginError, _host

if _host.IN_SANDBOX:
    from componentize_py_types import Err
    from wit_world.imports import cache

    from ._wire import lift_group


def read(
    source: str,
    *,
    cluster: str | None = None,
    namespace: str | None = None,
    name: str | None = None,
    labels: str | None = None,
) -> list[Group]:
    """One group for each of the source's clusters. The host calls again when the answer changes.

    `labels` is a selector, such as `tier=web,env in (a,b)`. Raises PluginError for an undeclared
    source, a namespace that the parent may not see, or a malformed selector.
    """
    _host.require_text(source=source)
    _host.require_text(
        optional=True, cluster=cluster, namespace=namespace, name=name, labels=labels
    )
    if not _host.IN_SANDBOX:
        return _host.native.read_cache(source, _host.Filter(cluster, namespace, name, labels))
    try:
        groups = cache.read(source, cache.Filter(cluster, namespace, name, labels))
    except Err as error:
        raise PluginError(error.value) from None
    return [lift_group(group) for group in groups]
