from wit_world.imports import log


def summarize() -> None: ...
def merge() -> None: ...
def finish() -> None: ...


def old_log() -> None:
    log.write(log.Level.INFO, "by its old name")
