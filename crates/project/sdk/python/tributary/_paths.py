"""Names the files of a build as their author knows them, such as `aggregate.py`."""

import re
import sys
from importlib import machinery
from types import CodeType

# componentize-py numbers the folders on its path: the SDK, the project, and then the packages.
_PROJECT = "/1/"
_FOLDERS = {"/0/": ".tributary/", _PROJECT: ""}


def shown(path: str) -> str:
    return re.sub(r"^/\d+/", lambda match: _FOLDERS.get(match[0], "<site-packages>/"), path)


def is_own(path: str) -> bool:
    """Whether the file is one of the project's own."""
    return not shown(path).startswith(("/", "<", "."))


def import_message(error: ImportError) -> str:
    return str(error).replace(error.path, shown(error.path)) if error.path else str(error)


def rename_project_files() -> None:
    """Gives the project's code these names, so that its warnings and logs have them too."""
    find = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, find)
    sys.path_importer_cache.pop(_PROJECT.rstrip("/"), None)


class _Loader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        code = super().get_code(fullname)
        return _renamed(code) if code and is_own(self.path) else code


def _renamed(code: CodeType) -> CodeType:
    constants = (_renamed(item) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=shown(code.co_filename), co_consts=tuple(constants))
