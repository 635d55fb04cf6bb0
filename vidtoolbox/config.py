"""Finding and loading configs, and refusing the settings that nothing reads."""

import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

from mmengine.config import Config

from vidtoolbox import plugins
from vidtoolbox.errors import ConfigError, PluginError, VidtoolboxError, require, suggest

SECTIONS = (
    "custom_hooks custom_imports data default_hooks load_from log_processor model optim_wrapper param_scheduler "
    "randomness recipe stages train_cfg train_dataloader val_evaluator visualizer work_dir"
).split()

_PACKAGE = Path(__file__).parent
# A wheel carries the configs inside the package; a checkout keeps them beside it.
_OWN_CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def config_folders() -> dict[str, Path]:
    return {"vidtoolbox": _OWN_CONFIGS, **plugins.config_folders()}


def shipped_configs() -> list[tuple[str, Path]]:
    """The package and file of every config that can be asked for by name."""
    return [
        (package, path)
        for package, folder in config_folders().items()
        for path in sorted(folder.rglob("*.py"), key=lambda path: (len(path.parts), path))
        if not any(part.startswith("_") for part in path.relative_to(folder).parts)
    ]


def find_config(name: str | Path, beside: Path = Path()) -> Path:
    """The file for a path, a shipped config's name, `package::name` or `package::path/in/configs.py`."""
    if (path := beside / Path(name).expanduser()).is_file():
        return path
    package, _, wanted = str(name).rpartition("::")
    folder = config_folders().get(package)
    require(folder or not package, f"{name}: no installed package {package!r} has configs. Install it first.")
    if folder and (folder / wanted).is_file():
        return folder / wanted
    shipped = [(owner, path) for owner, path in shipped_configs() if package in ("", owner)]
    matches = [(owner, path) for owner, path in shipped if wanted in (path.stem, path.name)]
    require(
        matches, f"No config file or name {str(name)!r}. {suggest(Path(wanted).stem, [p.stem for _, p in shipped])}"
    )
    choices = " or ".join(f"{owner}::{wanted}" for owner, _ in matches)
    require(len(matches) == 1, f"Several packages have a config {wanted!r}. Write {choices}.")
    return matches[0][1]


def load_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config with its bases, apply dotted `options`, and import its `custom_imports`."""
    path = find_config(name).resolve()

    def find_base(base: str, child: str) -> tuple[str, None]:
        return str(find_config(base, Path(child).parent)), None

    # MMEngine's own `package::` look-up needs pkg_resources, which setuptools no longer has.
    with mock.patch.object(Config, "_get_cfg_path", staticmethod(find_base)):
        try:
            cfg = Config.fromfile(path, import_custom_modules=False, lazy_import=False)
        except VidtoolboxError:
            raise
        except Exception as error:
            raise ConfigError(f"The config {path} cannot be read: {type(error).__name__}: {error}") from error
    cfg = Config({key: value for key, value in cfg.items() if not key.startswith("_")}, filename=str(path))
    apply_options(cfg, options or {})
    _import_custom_modules(cfg.get("custom_imports") or {}, path.parent)
    return cfg


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    for key, value in options.items():
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError, IndexError) as error:
            raise ConfigError(f"The option {key}={value!r} does not fit the config: {error}") from error
    for key in cfg:
        require(
            key in SECTIONS,
            f"Nothing reads the config key {key!r}. {suggest(key, SECTIONS)} "
            "A helper variable in a config starts with an underscore.",
        )


def _import_custom_modules(settings: Mapping[str, Any], config_folder: Path) -> None:
    for key in settings:
        require(key in ("imports", "allow_failed_imports"), f"custom_imports has no setting {key!r}.")
    modules = settings.get("imports", [])
    for module in [modules] if isinstance(modules, str) else modules:
        sys.path += [str(folder) for folder in (config_folder, Path.cwd()) if str(folder) not in sys.path]
        try:
            import_module(module)
        except Exception as error:
            message = f"custom_imports: {module} failed to import: {type(error).__name__}: {error}"
            if not settings.get("allow_failed_imports"):
                raise PluginError(message) from error
            plugins.logger.warning("%s", message)
