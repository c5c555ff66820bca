"""Finds mistakes that componentize-py would report only after it has compiled the interpreter.

`plugin build` runs this on the machine's own Python, with the project's folder and its source files
as arguments. It prints a mistake only if the build is sure to fail on it. None of the project's own
code runs. Only its unconditional imports of installed packages do, with native extensions hidden.
"""

import ast
import contextlib
import importlib.machinery
import importlib.util
import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from . import _extensions

# The version in componentize-py. An older Python rejects some syntax that this one accepts.
_RUNTIME_VERSION = (3, 14)


def main() -> None:
    project = Path(sys.argv[1]).resolve()
    if not _has_packages_of_build(project):
        return
    _imitate_sandbox()
    seen: set[Path] = set()
    found = (line for name in sys.argv[2:] for line in _mistakes(project, project / name, seen))
    with contextlib.redirect_stdout(sys.stderr):
        mistake = next(found, "")
    print(mistake)


def _has_packages_of_build(project: Path) -> bool:
    """Whether componentize-py will take its packages from this Python's environment."""
    local = project / ".venv"
    environment = local if local.is_dir() else os.environ.get("VIRTUAL_ENV")
    if environment is None:
        return shutil.which("pipenv") is None
    return Path(environment).resolve() == Path(sys.prefix).resolve()


def _imitate_sandbox() -> None:
    def find_sources(folder: str) -> importlib.machinery.FileFinder:
        if Path(folder).name in ("lib-dynload", "DLLs") or not Path(folder).is_dir():
            raise ImportError("left to the next hook")
        loader = (importlib.machinery.SourceFileLoader, [".py"])
        return importlib.machinery.FileFinder(folder, loader)

    sys.path_hooks.insert(0, find_sources)
    sys.path_importer_cache.clear()
    # This reads a file that is named after the real platform.
    sysconfig.get_config_vars()
    sys.platform = "wasi"


def _mistakes(project: Path, file: Path, seen: set[Path]) -> Iterator[str]:
    if file in seen or not file.is_file():
        return
    seen.add(file)
    name = file.relative_to(project)
    try:
        statements = ast.parse(file.read_bytes()).body
    except SyntaxError as error:
        if sys.version_info >= _RUNTIME_VERSION:
            yield f"{name}:{error.lineno}: {type(error).__name__}: {error.msg}"
        return
    for statement in statements:
        for module, members in _imports(statement, ".".join(name.parent.parts)):
            top = module.partition(".")[0]
            if top in sys.stdlib_module_names or top == "tributary":
                continue
            if (project / top).is_dir() or (project / f"{top}.py").is_file():
                for source in _sources(project, module, members):
                    yield from _mistakes(project, source, seen)
            elif cause := _try_import(module, members):
                yield f"{name}:{statement.lineno}: cannot import {module}: {cause}"


def _imports(statement: ast.stmt, package: str) -> list[tuple[str, list[str]]]:
    """The modules that a statement imports, each with the names that it takes from them."""
    if isinstance(statement, ast.Import):
        return [(alias.name, []) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        module = importlib.util.resolve_name(
            "." * statement.level + (statement.module or ""), package
        )
        return [(module, [alias.name for alias in statement.names])]
    return []


def _sources(project: Path, module: str, members: list[str]) -> Iterator[Path]:
    """The files that an import may run, if they exist."""
    path = project
    for part in module.split("."):
        path /= part
        yield from (path / "__init__.py", path.with_suffix(".py"))
    yield from (path / f"{member}.py" for member in members)


def _try_import(module: str, members: list[str]) -> str | None:
    try:
        __import__(module, fromlist=members)
    except ImportError as error:
        return _extensions.explain(error)
    return None


if __name__ == "__main__":
    main()
