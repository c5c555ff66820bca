"""The conformance reconciler."""

from dataclasses import replace
from datetime import timedelta

from tributary import Json, cache
from tributary.reconcile import Held, Input, Output, Wanted

import shared
from aggregate import describe

check = shared.check


def reconcile(config: Json, given: Input) -> Output:
    output = Output(
        [Wanted(**want) if "reason" in want else want["object"] for want in config.get("want", [])],
        held=[Held(api_version=hold.pop("apiVersion"), **hold) for hold in config.get("hold", [])],
        finalized=config.get("finalized", False),
    )
    match config["do"]:
        case "want":
            return output
        case "echo":
            result = {
                "parent": given.parent["metadata"]["name"],
                "text": config["text"],
                "now": given.now.strftime("%Y-%m-%dT%H:%M:%SZ"),
                "finalizing": given.finalizing,
                "children": describe(given.child_groups),
                "sources": describe(given.source_groups),
            }
            return replace(output, status={"result": result}, requeue_after=timedelta(seconds=90))
        case "entry":
            return replace(output, status={"result": len(given.children(config["text"]))})
        case "source":
            return replace(output, status={"result": len(given.sources(config["text"]))})
        case "read":
            groups = cache.read(config["text"], **config.get("filter", {}))
            return replace(output, status={"result": describe(groups)})
    raise shared.misbehave(config)
