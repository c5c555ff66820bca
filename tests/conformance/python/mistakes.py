"""What Python's authors get wrong. The test finds each mistake's line by the comment on it."""

import importlib
import json
import time
import warnings
from collections import Counter
from datetime import datetime
from typing import Any

from tributary import Output, cache, log


def make(mistake: str) -> object:
    wrong: Any = {"tier": "web"}
    match mistake:
        case "key":
            log.info(wrong)
            return wrong["zone"]  # key
        case "library":
            return json.loads("{")  # library
        case "module":
            return importlib.import_module("fractions")  # module
        case "codec":
            return "я".encode("KOI8-R")  # codec
        case "argument":
            return cache.read("settings", labels=wrong)  # argument
        case "recursion":
            return make(mistake)  # recursion
        case "dict":
            return {"result": 1}
        case "nan":
            return Output({"result": [{"ratio": float("nan")}]})
        case "datetime":
            return Output({"result": datetime(2026, 1, 1)})
        case "number":
            return Output({}, wrong.get("delay", 30))
    return Output({"result": use_lazy_imports()})


def use_lazy_imports() -> list[Any]:
    warnings.warn("its file has no folder of the build in its name", stacklevel=1)
    codecs = ["ascii", "latin-1", "cp1252", "utf-16", "utf-8-sig", "idna", "unicode_escape"]
    return [
        datetime.strptime("Jan 31 2026 GMT", "%b %d %Y %Z").day,
        time.strptime("2026-02-01", "%Y-%m-%d").tm_yday,
        Counter("abb").most_common(1)[0][0],
        "".join({"a".encode(codec).decode(codec) for codec in codecs}),
    ]
