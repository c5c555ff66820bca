"""Writes to the operator's log."""

from wit_world.imports import log


def debug(message: str) -> None:
    """Logs a detail that helps while developing a plugin."""
    log.write(log.Level.DEBUG, message)


def info(message: str) -> None:
    """Logs an ordinary event."""
    log.write(log.Level.INFO, message)


def warn(message: str) -> None:
    """Logs something that an administrator should look at."""
    log.write(log.Level.WARN, message)


def error(message: str) -> None:
    """Logs a failure. The call goes on; raise PluginError to fail it."""
    log.write(log.Level.ERROR, message)
