"""Computes the children that a parent should have, for a Controller.

The project's `reconcile.py` defines `reconcile(config, input) -> Output`, and optionally `check`.
The host creates, updates and deletes the children to match.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta

from . import Group, Json, PluginError, _objects


@dataclass(frozen=True)
class Input:
    """One parent, the children that it has, and the objects of the Controller's sources."""

    parent: Json
    """With the status that it has now."""
    child_groups: list[Group]
    """One for each entry of the Controller's `children`.

    Its `cluster_labels` are the entry's `apiVersion` and `kind`. Each object has its verdict in the
    field `tributary.dev/health`, unless `check` asks for other fields only.
    """
    source_groups: list[Group]
    """One for each source and cluster, in source order, then by cluster."""
    now: datetime
    finalizing: bool
    """The parent is being deleted, and waits until an output is `finalized`."""

    def children(self, name: str | None = None) -> list[Json]:
        """The children of one entry of the Controller's `children`, or of all.

        Raises PluginError if there is no such entry.
        """
        if name is not None and _lacks(self.child_groups, name):
            raise PluginError(f'the Controller\'s children have no entry called "{name}"')
        return _objects(self.child_groups, name)

    def sources(self, name: str | None = None) -> list[Json]:
        """The objects of one source or of all, from every cluster and however fresh.

        Raises PluginError if the Controller has no such source.
        """
        # A source has no group if it selects no cluster. Only the host can tell that from a
        # misspelt name, and a read of the empty name asks it for nothing more.
        if name is not None and _lacks(self.source_groups, name):
            from . import cache  # A transform loads this module too, and has no cache to import.

            try:
                cache.read(name, name="")
            except PluginError as cause:
                raise PluginError(f'cannot read source "{name}": {cause}') from None
        return _objects(self.source_groups, name)


def _lacks(groups: list[Group], name: str) -> bool:
    return all(group.source != name for group in groups)


@dataclass(frozen=True)
class Wanted:
    """A child that should exist, and why. `tributary explain` shows the reason."""

    object: Json
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Held:
    """A child that cannot be computed yet. It is neither created, changed nor deleted."""

    api_version: str
    kind: str
    reason: str
    """What it waits for."""
    name: str | None = None
    """Without a name, no child of the kind is deleted."""
    namespace: str | None = None
    """Needed only for a namespaced child of a cluster-scoped parent."""


@dataclass(frozen=True)
class Output:
    """What a controller asks the host to do."""

    children: Sequence[Json | Wanted]
    """A child of the parent that is neither here nor in `held` is deleted."""
    _: KW_ONLY
    status: Json | None = None
    """The host adds the children's health, so None is enough for a `Ready` condition."""
    held: Sequence[Held] = ()
    finalized: bool = False
    """The parent may go. This is read only while the input is `finalizing`."""
    requeue_after: timedelta | None = None
    """Asks for another call after this long, even if nothing changes. A negative delay is 0."""
