"""Runs the cases in `cases.json` through the adapter, and prints what each gives."""

import json
from pathlib import Path
from typing import Any

from tributary import Group, Json, PluginError, Subject, metacontroller, testing


def run(case: Json) -> Json:
    seen: Json = {"reads": []}

    def hook(name: str) -> metacontroller.Hook:
        def answer(request: Json) -> Any:  # noqa: ANN401
            if request["parent"].get("status") != case["parent"].get("status"):
                return case.get("later", case.get("response"))
            seen.update(hook=name, request=json.loads(json.dumps(request)))
            seen.update(observed=request["children"], related=request["related"])
            request["parent"]["metadata"].clear()
            return case.get("response")

        return answer

    def read(source: str, by: testing.Filter) -> list[Group]:
        seen["reads"].append([source, by.namespace, by.name, by.labels])
        return [testing.group(source, case["cache"][source])]

    check, reconcile = metacontroller.adapt(
        hook("sync"),
        finalize=hook("finalize"),
        customize=(lambda _: {"relatedResources": case["rules"]}) if "rules" in case else None,
    )
    config = case.get("config", {})
    try:
        check(config, Subject("secrets", "v1", "Secret"))
        with testing.Host(cache=read):
            outcome = testing.reconcile(
                reconcile,
                config,
                parent=case["parent"],
                children=[
                    testing.child_group("pods", "v1", "Pod", case.get("pods", [])),
                    testing.child_group("deployments", "apps/v1", "Deployment"),
                ],
                sources=[testing.group("matched", case.get("sources", []))],
                finalizing=case.get("finalizing", False),
            )
    except (PluginError, TypeError) as error:
        return {"error": str(error), "quotesPassword": "hunter2" in str(error)}
    return {
        **seen,
        "children": outcome.children,
        "held": [held.kind for held in outcome.held],
        "status": outcome.status,
        "finalized": outcome.finalized,
        "delay": outcome.requeue_after and round(outcome.requeue_after.total_seconds() * 1000),
    }


print(json.dumps([run(case) for case in json.loads(Path("cases.json").read_text())]))
