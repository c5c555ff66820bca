"""What the exports do alike."""

from tributary import Json, PluginError, Subject


def check(config: Json, subject: Subject) -> list[str] | None:
    if config["do"] == "reject" and config["text"] == subject.kind:
        source = subject.source or "the parent"
        raise PluginError(f"отказ: {source} is {subject.api_version} {subject.kind}")
    if subject.source is None:
        return ["/spec/shown", "/spec/hidden"] if config["do"] == "list" else []
    return None if subject.source == "settings" else ["/spec/value"]


def misbehave(config: Json) -> Exception:
    if config["do"] == "crash":
        raise ValueError(config["text"])
    return PluginError(config["text"])
