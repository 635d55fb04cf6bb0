"""Every registry. They are MMEngine's, less the parts that import torch or arbitrary names."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from mmengine.registry import Registry

from vidtoolbox import plugins
from vidtoolbox.errors import ConfigError, PartFailure, PluginError, VidtoolboxError, require, suggest
from vidtoolbox.mmaction_names import mmaction_advice

Settings = Mapping[str, Any]
"""A part's config: `type` names it, and the other keys are its arguments."""


class PartRegistry(Registry):
    """Parts of one kind, by name. Built-in parts and installed plugins load on first look-up."""

    def __init__(self, noun: str, home: str) -> None:
        super().__init__(noun, scope="vidtoolbox")
        self._home = home
        self._clashes: dict[str, str] = {}

    def built_in(self) -> dict[str, Any]:
        """The parts registered so far, without loading plugins."""
        import_module(self._home)
        return dict(self.module_dict)

    def parts(self) -> dict[str, Any]:
        """All parts, plugins' included."""
        import_module(self._home)
        plugins.load_installed()
        return dict(self.module_dict)

    def get(self, key: str) -> Any:
        """The part of that name, or None. Unlike MMEngine's, this never imports a dotted name."""
        part = self.built_in().get(key) or self.parts().get(key)
        if key in self._clashes:
            raise PluginError(self._clashes[key])
        return part

    def find(self, name: str) -> Any:
        """The part of that name, or an error with the nearest names."""
        require(isinstance(name, str), f"The type of a {self.name} is its registered name, not {name!r}.")
        part = self.get(name)
        if part is None:
            broken = "".join(
                f" The plugin {package} failed to import: {why}" for package, why in plugins.failures.items()
            )
            advice = mmaction_advice(name) or suggest(name, self.module_dict)
            raise ConfigError(f"No {self.name} is called {name!r}. {advice}{broken}")
        return part

    def build(self, cfg: Settings, **context: Any) -> Any:
        """Build a part. It also receives each `context` value that its constructor names and `cfg` lacks."""
        require(isinstance(cfg, Mapping) and "type" in cfg, f"A {self.name} is given as dict(type=...), not {cfg!r}.")
        settings = dict(cfg)
        part = self.find(settings.pop("type"))
        context.update(context.pop("default_args", None) or {})
        accepted = parameters(part)
        return construct(part, {key: value for key, value in context.items() if key in accepted} | settings)

    def build_as[Part](self, kind: Callable[..., Part], cfg: Settings, **context: Any) -> Part:
        """`build`, for a place that takes only subclasses of `kind`."""
        if isinstance(cfg, Mapping) and "type" in cfg:
            is_kind = kind in getattr(self.find(cfg["type"]), "__mro__", ())
            require(is_kind, f"{cfg['type']} stands where a {kind.__name__} belongs, and is not one.")
        return self.build(cfg, **context)

    def _register_module(self, module: Any, module_name: str | list[str] | None = None, force: bool = False) -> None:
        if not module.__module__.startswith("vidtoolbox."):
            import_module(self._home)  # so that a clash with a built-in part is the plugin's error
        for name in [module_name or module.__name__] if not isinstance(module_name, list) else module_name:
            known = self.module_dict.get(name)
            if known is not None and not force and plugins.source_of(known) != plugins.source_of(module):
                self._clashes[name] = (
                    f"Both {plugins.package_of(known)} and {plugins.package_of(module)} register a {self.name} called "
                    f"{name!r}. Rename one, or remove one of the two."
                )
                raise PluginError(self._clashes[name])
            self.module_dict[name] = module


def parameters(part: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A part's named arguments, with those that its `**kwargs` pass on to its base classes."""
    found: dict[str, inspect.Parameter] = {}
    owners = [vars(base)["__init__"] for base in getattr(part, "__mro__", ())[:-1] if "__init__" in vars(base)]
    for function in owners if inspect.isclass(part) else [part]:
        listed = inspect.signature(function).parameters.values()
        found |= {
            p.name: p
            for p in listed
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) and p.name not in ("self", *found)
        }
        if not any(p.kind is p.VAR_KEYWORD for p in listed):
            break
    return found


def check_settings(part: Callable[..., Any], settings: Settings, name: str) -> None:
    """Refuse the keys that `part` does not read."""
    require(isinstance(settings, Mapping), f"{name} is given as dict(...), not {settings!r}.")
    accepted = parameters(part)
    for key in (key for key in settings if key not in accepted):
        raise ConfigError(f"{name} has no setting {key!r}. {mmaction_advice(key, name) or suggest(key, accepted)}")


def construct[Part](part: Callable[..., Part], settings: Settings, name: str | None = None) -> Part:
    """Call `part` with `settings`. A wrong key or value gives a message that names it; other failures do not."""
    name = name or part.__name__
    check_settings(part, settings, name)
    try:
        inspect.signature(part).bind(**settings)
    except TypeError as error:
        raise ConfigError(f"{name} cannot be built: {error}.") from None
    try:
        return part(**settings)
    except (TypeError, ValueError) as error:
        if culprits := _settings_at_fault(part, settings):
            given = " and ".join(f"{key}={settings[key]!r}" for key in culprits)
            raise ConfigError(f"{name} cannot be built with {given}: {error}") from error
        accepted = parameters(part).items()  # a base class may need more than the signature shows
        if lacking := [key for key, p in accepted if p.default is p.empty and repr(key) in str(error)]:
            raise ConfigError(f"{name} needs the setting {' and '.join(lacking)}.") from error
        raise PartFailure(f"{name} failed: {type(error).__name__}: {error}") from error


def _settings_at_fault(part: Callable[..., Any], settings: Settings) -> list[str]:
    """The optional settings that `part` can be built without, and not with."""

    def builds(keys: Iterable[str]) -> bool:
        try:
            part(**{key: settings[key] for key in keys})
        except (TypeError, ValueError):
            return False
        except VidtoolboxError:
            pass  # it got past the failure, to a check of its own
        return True

    accepted = parameters(part)
    kept = [key for key in settings if accepted[key].default is inspect.Parameter.empty]
    if not builds(kept):
        return []
    culprits: list[str] = []
    for key in [key for key in settings if key not in kept]:
        (kept if builds([*kept, key]) else culprits).append(key)
    return culprits


MODELS = PartRegistry("model part", "vidtoolbox.models")  # whole models, and all that they are made of
POST_PROCESSORS = PartRegistry("post-processor", "vidtoolbox.postprocess")
DATASETS = PartRegistry("dataset", "vidtoolbox.data")
DATA_SAMPLERS = PartRegistry("sampler", "vidtoolbox.data")
FRAME_SAMPLERS = PartRegistry("frame sampler", "vidtoolbox.data")
TRANSFORMS = PartRegistry("transform", "vidtoolbox.data")
TASKS = PartRegistry("task", "vidtoolbox.tasks")
METRICS = PartRegistry("metric", "vidtoolbox.evaluation")
FORMATS = PartRegistry("annotation format", "vidtoolbox.annotations")
READERS = PartRegistry("video reader", "vidtoolbox.video")
HOOKS = PartRegistry("hook", "vidtoolbox.engine.hooks")
WRITERS = PartRegistry("prediction writer", "vidtoolbox.outputs")  # named by their file extension
