"""The conformance aggregator, in pieces."""

from datetime import timedelta

from tributary import Input, Json, Output, PluginError, cache
from tributary.pieces import Pieces

Partial = list[Json | str]


def check(config: Json) -> list[str]:
    if config["do"] != "list":
        raise PluginError(f"целиком: {config['do']}")
    return ["/spec/shown"]


def summarize(config: Json, piece: Input) -> Partial:
    fail_if_named(config, "summarize")
    if "hidden" in piece.parent["spec"] or piece.now.timestamp() != 0:
        raise PluginError("summarize is shown too much")
    return list_children(config, piece)


def merge(config: Json, partials: list[Partial]) -> Partial:
    fail_if_named(config, "merge")
    return join(config, partials)


def finish(config: Json, given: Input, partial: Partial) -> Output:
    fail_if_named(config, "finish")
    return report(config, given, partial)


pieces = Pieces(summarize, merge, finish, check)


def fail_if_named(config: Json, step: str) -> None:
    if config["text"] == step:
        raise PluginError(f"ошибка в {step}")


def list_children(config: Json, given: Input) -> Partial:
    entries = (
        {
            "source": group.source,
            "cluster": group.cluster,
            "labels": group.cluster_labels,
            "freshness": group.freshness,
            "value": child["spec"]["value"],
            "shown": given.parent["spec"]["shown"],
        }
        for group in given.groups
        for child in group.objects
    )
    return join(config, [[entry] for entry in entries])


def join(config: Json, partials: list[Partial]) -> Partial:
    return [item for partial in partials for item in [config["text"], *partial]][1:]


def report(config: Json, given: Input, children: Partial) -> Output:
    result = {
        "children": children,
        "hidden": given.parent["spec"]["hidden"],
        "text": config["text"],
        "now": given.now.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "missing": [group.missing for group in given.groups],
        "settings": len(cache.read("settings")[0].objects),
    }
    return Output({"result": result}, timedelta(seconds=90))
