"""Writes to the operator's log."""

from . import _host

if _host.IN_SANDBOX:
    from wit_world.imports import log


def debug(message: str) -> None:
    """Logs a detail that helps while developing a plugin."""
    _write("debug", message)


def info(message: str) -> None:
    """Logs an ordinary event."""
    _write("info", message)


def warn(message: str) -> None:
    """Logs something that an administrator should look at."""
    _write("warn", message)


def error(message: str) -> None:
    """Logs a failure. The call goes on; raise PluginError to fail it."""
    _write("error", message)


def _write(level: str, message: object) -> None:
    if _host.IN_SANDBOX:
        log.write(log.Level[level.upper()], str(message))
    else:
        _host.native.write_log(level, str(message))
