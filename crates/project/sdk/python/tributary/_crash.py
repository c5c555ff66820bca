"""Prints the traceback of a crash, in which the host finds the author's file and line."""

import encodings.aliases
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable
from types import CodeType
from typing import NoReturn

from . import _paths

# The host keeps only the end of the output, which must include the start of the traceback.
_MAX_FRAMES = 60
_MAX_MESSAGE = 4000

# Python reserves the IDs 0 to 2 and 5.
_MONITOR = 4

# The offset of the instruction by which each watched function last returned.
_returns: dict[CodeType, int] = {}

sys.monitoring.use_tool_id(_MONITOR, "tributary")
sys.monitoring.register_callback(
    _MONITOR,
    sys.monitoring.events.PY_RETURN,
    lambda code, offset, _: _returns.update({code: offset}),
)


def watch_return(function: Callable[..., object]) -> None:
    """Records where the function returns, because a wrong result has no traceback of its own."""
    if code := _code(function):
        sys.monitoring.set_local_events(_MONITOR, code, sys.monitoring.events.PY_RETURN)


def crash(error: BaseException, function: Callable[..., object]) -> NoReturn:
    """Ends the call. If the error were raised on, the runtime would print it a second time."""
    _add_hint(error)
    report = traceback.TracebackException.from_exception(error, limit=-_MAX_FRAMES)
    # The host reads only the layout of a single exception, not that of a group.
    report.exceptions = None
    code = _code(function)
    if code and not any(_paths.is_own(frame.filename) for frame in report.stack):
        report.stack.append(traceback.FrameSummary(code.co_filename, _line(code), code.co_name))
    for part in report.format():
        part = re.sub(r'^(  File ")([^"]+)', lambda match: match[1] + _paths.shown(match[2]), part)
        print(part[:_MAX_MESSAGE].rstrip("\n"), file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(1)


def _add_hint(error: BaseException) -> None:
    advice = "no module can be loaded during a call, so put `import {}` at the top of a file"
    if isinstance(error, ModuleNotFoundError) and error.name:
        error.msg = f"{error}; {advice.format(error.name)}"
    elif isinstance(error, ImportError):
        error.msg = f"{_paths.import_message(error)}; move the import to the top of a file"
    elif type(error) is LookupError and (
        match := re.fullmatch(r"unknown encoding: (.+)", str(error))
    ):
        error.args = (f"{error}; {advice.format(_codec_module(match[1]))}",)


def _codec_module(encoding: str) -> str:
    name = encodings.normalize_encoding(encoding.lower())
    return f"encodings.{encodings.aliases.aliases.get(name, name)}"


def _code(function: Callable[..., object]) -> CodeType | None:
    return getattr(inspect.unwrap(function), "__code__", None)


def _line(code: CodeType) -> int:
    """The line that the function returned from, or else its first."""
    offset = _returns.get(code, -1)
    lines = (line for start, end, line in code.co_lines() if line and start <= offset < end)
    return next(lines, code.co_firstlineno)
