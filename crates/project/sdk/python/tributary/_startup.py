"""Runs during the build, before componentize-py takes its snapshot of the interpreter."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from . import _extensions, _paths

# The standard library imports these on first use, and no module can be loaded during a call.
_LAZY_MODULES = ["_strptime", "hashlib", "heapq", "warnings"]
_CODECS = [
    *("ascii", "charmap", "cp437", "cp1252", "latin_1"),
    *("utf_7", "utf_8_sig", "utf_16", "utf_16_be", "utf_16_le", "utf_32", "utf_32_be", "utf_32_le"),
    *("base64_codec", "hex_codec", "idna", "punycode", "raw_unicode_escape", "unicode_escape"),
]

# `plugin build` looks for this in componentize-py's output.
_MARKER = "tributary-error: "


@contextmanager
def importing_plugin() -> Iterator[None]:
    """Surrounds the imports of the project's code, and prints one line if they fail."""
    for module in _LAZY_MODULES + [f"encodings.{codec}" for codec in _CODECS]:
        importlib.import_module(module)
    _paths.rename_project_files()
    try:
        yield
    except BaseException as error:
        print(f"\n{_MARKER}{_describe(error)}", file=sys.stderr)
        raise


def _describe(error: BaseException) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and _paths.is_own(error.filename):
        places.append((error.filename, error.lineno))
        message = error.msg
    elif isinstance(error, ImportError):
        message = _paths.import_message(error)
    if isinstance(error, ModuleNotFoundError):
        message += f"; {_advice(error.name or '')}"
    message = _extensions.explain(error) or f"{type(error).__name__}: {message}"
    own = [f"{_paths.shown(path)}:{line}: " for path, line in places if _paths.is_own(path)]
    return "".join(own[-1:]) + " ".join(message.splitlines())


def _advice(module: str) -> str:
    if module in sys.stdlib_module_names:
        return "this part of the standard library does not exist in WebAssembly"
    return "install its package into the project's .venv"
