"""Finding and loading configs, and refusing the settings that nothing reads."""

import copy
import re
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine.config import Config

from vidtoolbox import plugins
from vidtoolbox.errors import ConfigError, PluginError, VidtoolboxError, one_per_line, require, suggest
from vidtoolbox.mmaction_names import mmaction_advice
from vidtoolbox.registry import MODELS

SECTIONS = (
    "custom_hooks custom_imports data default_hooks load_from log_processor model optim_wrapper param_scheduler "
    "randomness recipe stages train_cfg train_dataloader val_evaluator visualizer work_dir"
).split()

AUTO = "auto"
"""In place of a setting, leaves it to the recipe. A part lists the settings that may be so in its `auto_settings`."""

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
    require(
        package != "mmaction",
        f'{name} is a config of MMAction2, whose parts are not ours. Start from _base_ = "vidtoolbox::tdn_svw".',
    )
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
    try:
        with tempfile.TemporaryDirectory() as scratch:
            cfg = Config.fromfile(
                _with_bases_found(path, Path(scratch)), import_custom_modules=False, lazy_import=False
            )
    except VidtoolboxError:
        raise
    except Exception as error:  # a config is the user's code, and may raise anything
        raise ConfigError(f"The config {path} cannot be read: {type(error).__name__}: {error}") from error
    cfg = Config({key: value for key, value in cfg.items() if not key.startswith("_")}, filename=str(path))
    if path.suffix in (".yaml", ".yml"):
        cfg = Config(_with_exponents_read(cfg.to_dict()), filename=str(path))
    apply_options(cfg, options or {})
    _import_custom_modules(cfg.get("custom_imports") or {}, path.parent)
    return cfg


def _with_exponents_read(value: Any) -> Any:
    """PyYAML takes 1e-3, with no decimal point, for text."""
    if isinstance(value, dict):
        return {key: _with_exponents_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_exponents_read(item) for item in value]
    return float(value) if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d*)?[eE][-+]?\d{1,2}", value) else value


def _with_bases_found(path: Path, scratch: Path) -> Path:
    """The config or, if it names a base otherwise than by its path, a copy in `scratch` that gives the paths.

    MMEngine's own `package::` look-up needs pkg_resources, which setuptools no longer has.
    """
    bases = {
        base: _with_bases_found(find_config(base, path.parent), scratch) for base in Config._get_base_files(str(path))
    }
    if all(found == path.parent / base for base, found in bases.items()):
        return path
    copied = scratch / f"config_{uuid.uuid4().hex}{path.suffix}"
    Config._substitute_predefined_vars(str(path), str(copied))  # those that tell of the file's own place
    text = copied.read_text(encoding="utf-8")
    for base, found in bases.items():
        named = re.search(rf"""(?s)_base_.*?(?<![\w/:.-])({re.escape(base)})(?=["']|\s*$|[],\n])""", text)
        if named is None:
            raise ConfigError(f"{path}: write the base {base!r} as one plain string.")
        text = text[: named.start(1)] + found.resolve().as_posix() + text[named.end(1) :]
    copied.write_text(text, encoding="utf-8")
    return copied


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Change dotted settings in place. A `dict` is merged into the one that is there."""
    for key, value in options.items():
        if key == "data.format.type" or (key == "data.format" and (isinstance(value, str) or "type" in (value or {}))):
            cfg.merge_from_dict({"data.other_formats": False})  # a format that is asked for is not overruled
        above, _, name = key.rpartition(".")
        section = setting_at(cfg, above)
        if isinstance(value, Mapping) and isinstance(section, dict) and section.get(name) in (None, AUTO):
            section[name] = {}  # MMEngine merges a dict into nothing but a dict
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError, IndexError) as error:
            is_off = isinstance(error, TypeError) and "NoneType" in str(error)
            cause = "the part that it belongs to is None, which leaves that part out." if is_off else error
            raise ConfigError(f"The option {key}={value!r} does not fit the config: {cause}") from error
    if foreign := [f"{key}: {advice}" for key in cfg if (advice := mmaction_advice(key))]:
        raise ConfigError(f"Nothing reads these config keys:{one_per_line(foreign)}")
    for key in cfg:
        require(
            key in SECTIONS,
            f"Nothing reads the config key {key!r}. {suggest(key, SECTIONS)} "
            "A helper variable in a config starts with an underscore.",
        )


def setting_at(config: Any, key: str) -> Any:
    """The setting at a dotted key, or None."""
    for name in key.split("."):
        config = config.get(name) if hasattr(config, "get") else None
    return config


def with_settings(config: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a plain config, in which these dotted settings replace what was there."""
    changed = copy.deepcopy(dict(config))
    for key, value in settings.items():
        *above, name = key.split(".")
        section = changed
        for step in above:
            section = section[int(step)] if isinstance(section, list | tuple) else section.setdefault(step, {})
        section[name] = copy.deepcopy(value)
    return changed


def sections_in(settings: Any, key: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Every dict in the settings at any depth, after its dotted key."""
    if isinstance(settings, Mapping):
        yield key, settings
    inner = (
        settings.items()
        if isinstance(settings, Mapping)
        else enumerate(settings if isinstance(settings, list | tuple) else ())
    )
    for name, value in inner:
        yield from sections_in(value, f"{key}.{name}" if key else str(name))


def completed_from(given: Any, trained: Any) -> Any:
    """Settings, with all that they leave out or leave "auto" as it was when the same parts were `trained`."""
    if isinstance(given, list) and isinstance(trained, list):
        by_type = {part.get("type"): part for part in trained if isinstance(part, dict)}
        return [
            completed_from(part, by_type.get(part.get("type"))) if isinstance(part, dict) else part for part in given
        ]
    if not (isinstance(given, dict) and isinstance(trained, dict) and given.get("type") == trained.get("type")):
        return given
    completed = trained | {
        key: completed_from(value, trained.get(key)) for key, value in given.items() if value != AUTO
    }
    if isinstance(completed.get("streams"), dict):  # training drops the streams that do not help
        kept = trained.get("streams") or {}
        completed["streams"] = {name: kept[name] and completed["streams"].get(name) for name in kept}
    if isinstance(completed.get("heads"), dict):  # a head that only teaches has no weights in a model made without it
        known = trained.get("heads") or {}
        completed["heads"] = {
            n: head for n, head in completed["heads"].items() if n in known or not _only_teaches(head)
        }
    return completed


def _only_teaches(head: Any) -> bool:
    return isinstance(head, dict) and getattr(MODELS.get(str(head.get("type"))), "provides", None) == ()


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
