"""Finding and importing plugins: installed packages, and files that the user names."""

import hashlib
import importlib.util
import logging
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from vidtoolbox.errors import PluginError

ENTRY_POINT_GROUP = "vidtoolbox.plugins"

logger = logging.getLogger(__name__)
loaded_files: dict[str, Path] = {}  # by module name
failures: dict[str, str] = {}  # why a package did not import
_tried: set[str] = set()


@cache
def _entry_points() -> list[metadata.EntryPoint]:
    return sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.value)


def _distribution(entry: metadata.EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.name


def load_installed() -> None:
    """Import every installed plugin once. One that fails is named in a warning."""
    for entry in _entry_points():
        if entry.value in _tried:
            continue
        _tried.add(entry.value)
        try:
            entry.load()
        except (Exception, SystemExit) as error:
            failures[_distribution(entry)] = reason = f"{type(error).__name__}: {error}"
            logger.warning("The plugin %s failed to import and is left out: %s", _distribution(entry), reason)


def load_files(paths: Iterable[str | Path]) -> None:
    """Import single-file plugins, each once."""
    for path in (Path(path).expanduser().resolve() for path in paths):
        # The same in every process, so that workers can unpickle the file's classes.
        name = f"vidtoolbox_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        if name in loaded_files:
            continue
        spec = importlib.util.spec_from_file_location(name, path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise PluginError(f"The plugin {path} is not a Python file.")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        loaded_files[name] = path
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            del sys.modules[name], loaded_files[name]
            raise PluginError(f"The plugin {path} failed to import: {type(error).__name__}: {error}") from error


def source_of(part: object) -> Path:
    """The file that defines a part. One file may be imported twice: by `--plugin` and by `custom_imports`."""
    return Path(getattr(sys.modules.get(part.__module__), "__file__", None) or part.__module__).resolve()


def package_of(part: object) -> str:
    """The installed package that a part comes from, or the name of its file."""
    module = part.__module__
    if module in loaded_files:
        return loaded_files[module].name
    top = module.partition(".")[0]
    for entry in _entry_points() if top != "vidtoolbox" else ():
        if entry.module.partition(".")[0] == top:
            return _distribution(entry)
    file = Path(getattr(sys.modules.get(top), "__file__", None) or "__init__.py")
    return top if file.stem == "__init__" else file.name


def config_folders() -> dict[str, Path]:
    """The `configs` folder of each installed plugin that has one, by package. Imports nothing."""
    folders = {}
    for entry in _entry_points():
        spec = importlib.util.find_spec(entry.module.partition(".")[0])
        for location in (spec.submodule_search_locations or ()) if spec else ():
            if (folder := Path(location, "configs")).is_dir():
                folders[_distribution(entry)] = folder
    return folders
