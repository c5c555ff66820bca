"""The conformance transform."""

from tributary import Json, log

import shared

check = shared.check


def transform(config: Json, child: Json) -> Json | None:
    match config["do"]:
        case "echo":
            return {**child, "text": config["text"]}
        case "log":
            log.info(f"info {config['text']}")
            return None
    raise shared.misbehave(config)
