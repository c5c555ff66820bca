"""Write Tributary plugins in Python.

`aggregate.py` defines `aggregate(config, input) -> Output`, and `transform.py` defines
`transform(config, obj) -> Json | None`. Either may define `check(config, subject)`, which validates
the config and returns the JSON Pointers that the plugin reads, or None for whole objects.
The plugin of a Controller is in `reconcile.py`; see the modules `reconcile` and `metacontroller`.
The host's services are the modules `log`, `cache` and `prometheus`. The module `pieces` is for
parents with very many children. The modules `quantity`, `conditions` and `duration` handle those
Kubernetes values. The module `testing` runs a plugin in a unit test.

The sandbox's random numbers have a fixed seed, even those of `secrets`, `os.urandom` and `uuid`.
They are no source of secrets, so never make a password, a token or a key from them. A
Controller gets a password from the annotation `tributary.dev/generate` on a wanted Secret.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

Json = dict[str, Any]
"""A parsed JSON object."""

Freshness = Literal["current", "stale", "unknown", "absent"]
"""How far a group can be trusted."""


class PluginError(Exception):
    """Fails the call with this text. Any other exception counts as a crash."""


@dataclass(frozen=True)
class Subject:
    """A kind of object that a plugin is about to be shown. The parent has no `source`."""

    source: str | None
    api_version: str
    kind: str


@dataclass(frozen=True)
class Group:
    """The objects that one source has in one cluster."""

    source: str
    cluster: str
    """A MemberCluster's name, or `local`."""
    cluster_labels: dict[str, str]
    freshness: Freshness
    objects: list[Json]
    """Ordered by namespace, then name."""
    missing: list[str]
    """For a required source, the parent's keys that matched no object."""


def _objects(groups: list[Group], source: str | None) -> list[Json]:
    return [obj for group in groups if source in (None, group.source) for obj in group.objects]


@dataclass(frozen=True)
class Input:
    """One parent and its children."""

    parent: Json
    """With the owned part of the status that it has now."""
    groups: list[Group]
    """One for each source and cluster, in source order, then by cluster."""
    now: datetime

    def children(self, source: str | None = None) -> list[Json]:
        """The objects of one source or of all, from every cluster and however fresh."""
        return _objects(self.groups, source)


@dataclass(frozen=True)
class Output:
    """What an aggregator asks the host to do."""

    status: Json | None = None
    """The host writes the parts that the Aggregation owns. None leaves the parent as it is."""
    requeue_after: timedelta | None = None
    """Asks for another call after this long, even if nothing changes. A negative delay is 0."""
