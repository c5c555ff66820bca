"""Recognizes an import that failed because it needs a native extension."""

import os
import re
import sys


def explain(error: BaseException | None) -> str | None:
    """Names the extension that caused the error, if one did."""
    # Some packages catch the error, and raise one of their own.
    while isinstance(error, ImportError):
        modules = [error.name] if error.name else []
        # The extension can also be the name that was not found in a module.
        if member := re.match(r"cannot import name '(\w+)'", str(error)):
            modules += [f"{module}.{member[1]}" for module in modules]
        if module := next(filter(_is_native, modules), None):
            return (
                f"{module} is a native extension, which cannot run in WebAssembly; "
                "use a package, or a version of it, that is pure Python"
            )
        error = error.__cause__ or error.__context__
    return None


def _is_native(module: str) -> bool:
    *packages, name = module.split(".")
    folders = filter(os.path.isdir, (os.path.join(root, *packages) for root in sys.path))
    files = [
        os.path.join(folder, file)
        for folder in folders
        for file in os.listdir(folder)
        if file.startswith(f"{name}.") and file.endswith((".py", ".so", ".pyd"))
    ]
    return bool(files) and not any(map(_is_portable, files))


def _is_portable(path: str) -> bool:
    with open(path, "rb") as file:
        return path.endswith(".py") or file.read(4) == b"\0asm"
