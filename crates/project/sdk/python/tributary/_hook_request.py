"""Builds the request that Metacontroller sends to a sync or finalize hook."""

import copy
import re
from collections.abc import Callable, Iterator

from . import Json, PluginError, cache
from .reconcile import Input

_OPERATORS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


def build_request(
    config: Json, given: Input, hook: str, customize: Callable[[Json], Json] | None
) -> Json:
    controller, keys = config.get("controller", {}), config.get("related", {})
    namespace = given.parent["metadata"].get("namespace")

    def is_v1(name: str) -> bool:
        return bool(
            controller.get("spec", {}).get("hooks", {}).get(name, {}).get("version") != "v2"
        )

    def insert(index: dict[str, Json], obj: Json) -> None:
        name, own = obj["metadata"]["name"], obj["metadata"].get("namespace")
        is_bare = not own or (own == namespace and is_v1(hook))
        objects = index.setdefault(f"{obj['kind']}.{obj['apiVersion']}", {})
        objects[name if is_bare else f"{own}/{name}"] = _without_additions(obj)

    children: dict[str, Json] = {
        f"{group.cluster_labels['kind']}.{group.cluster_labels['apiVersion']}": {}
        for group in given.child_groups
    }
    for child in given.children():
        insert(children, child)

    related: dict[str, Json] = {key: {} for key in keys.values()}
    for obj in given.sources():
        insert(related, obj)
    request = {"controller": controller, "parent": _without_additions(given.parent)}
    if customize:
        response = customize(copy.deepcopy(request))
        if not isinstance(response, dict):
            raise PluginError("the customize hook must return a dict with the key relatedResources")
        # In v1, a namespaced parent sees nothing outside its namespace.
        only = namespace if is_v1("customize") or is_v1(hook) else None
        for rule in response.get("relatedResources") or []:
            for obj in _select(rule, keys, only):
                insert(related, obj)
    return {**request, "children": children, "related": related, "finalizing": given.finalizing}


def _without_additions(obj: Json) -> Json:
    """Removes what only Tributary adds to an object."""
    shown = {key: value for key, value in obj.items() if not key.startswith("tributary.dev/")}
    annotations = dict(obj["metadata"].get("annotations") or {})
    if annotations.pop("tributary.dev/applied", None) is not None:
        shown["metadata"] = {**obj["metadata"], "annotations": annotations}
        if not annotations:
            del shown["metadata"]["annotations"]
    return shown


def _select(rule: Json, keys: Json, only: str | None) -> Iterator[Json]:
    """The objects that a rule of the customize hook selects, in the namespace `only` if given."""
    source, version = rule.get("resource", ""), rule.get("apiVersion")
    if str(keys.get(source)).partition(".")[2] != version:
        raise PluginError(
            f"the customize hook asks for {source} in {version}, "
            f"so config.related and the Controller need the source {source} in that version"
        )
    namespaces = [rule.get("namespace") or only]
    if only and (namespaces != [only] or rule.get("namespaceSelector") is not None):
        raise PluginError(f"the customize hook asks for {source} outside {only}, which needs v2")
    if rule.get("namespaceSelector") is not None:
        groups = cache.read("namespaces", labels=_selector(rule["namespaceSelector"]))
        namespaces = [obj["metadata"]["name"] for group in groups for obj in group.objects]
    labels = _selector(rule.get("labelSelector") or {})
    names: list[str | None] = rule.get("names") or [None]
    for namespace in namespaces:
        for name in names:
            for group in cache.read(source, namespace=namespace, name=name, labels=labels):
                objects = group.objects
                yield from (obj for obj in objects if not only or "namespace" in obj["metadata"])


def _selector(selector: Json) -> str | None:
    """Writes a LabelSelector as text. An empty one selects everything."""
    labels = selector.get("matchLabels") or {}
    terms = [f"{_word(key)}={_word(value)}" for key, value in labels.items()]
    for term in selector.get("matchExpressions") or []:
        if term.get("operator") not in _OPERATORS:
            raise PluginError(f"a selector has the unknown operator {term.get('operator')!r}")
        values = ",".join(map(_word, term.get("values") or []))
        terms.append(_OPERATORS[term["operator"]].format(key=_word(term.get("key")), values=values))
    return ",".join(terms) or None


def _word(text: object) -> str:
    """A selector often comes from a parent, whose text must not be read as further terms."""
    if not isinstance(text, str) or not re.fullmatch(r"[-\w./]*", text, re.ASCII):
        raise PluginError(f"a selector has {text!r}, which is not a label's key or value")
    return text
