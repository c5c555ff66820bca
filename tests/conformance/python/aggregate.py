"""The conformance aggregator."""

from datetime import timedelta
from typing import cast

from tributary import Group, Input, Json, Output, cache, log, prometheus

import calls
import mistakes
import pieces as steps
import shared

check = shared.check
pieces = steps.pieces


def aggregate(config: Json, given: Input) -> Output:
    text = config["text"]
    match config["do"]:
        case "echo":
            result = {
                "parent": given.parent["metadata"]["name"],
                "text": text,
                "now": given.now.strftime("%Y-%m-%dT%H:%M:%SZ"),
                "groups": describe(given.groups),
            }
            return Output({"result": result}, timedelta(seconds=90))
        case "list":
            return steps.report(config, given, steps.list_children(config, given))
        case "call":
            return Output({"result": calls.run(given)})
        case "mistake":
            return cast(Output, mistakes.make(text))
        case "read":
            return Output({"result": describe(cache.read(text, **config.get("filter", {})))})
        case "query":
            return Output({"result": prometheus.query("main", text) or "pending"})
        case "log":
            log.debug(f"debug {text}")
            log.info(f"info {text}")
            log.warn(f"warn {text}")
            log.error(f"error {text}")
            print(f"printed {text}")
            return Output()
    raise shared.misbehave(config)


def describe(groups: list[Group]) -> list[Json]:
    return [
        {
            "source": group.source,
            "cluster": group.cluster,
            "labels": group.cluster_labels,
            "freshness": group.freshness,
            "missing": group.missing,
            "specs": [child["spec"] for child in group.objects],
        }
        for group in groups
    ]
