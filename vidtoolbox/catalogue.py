"""What `list` shows: every config and part, with its package, description and arguments."""

import ast
import inspect
import re
from dataclasses import dataclass
from typing import Any

from vidtoolbox import registry
from vidtoolbox.config import shipped_configs
from vidtoolbox.errors import require, suggest
from vidtoolbox.plugins import package_of

_MODEL_KINDS = {
    "models": "VideoModel",
    "backbones": "Backbone",
    "front-ends": "FrontEnd",
    "encoders": "Adapter",
    "necks": "Neck",
    "heads": "Head",
    "losses": "Loss",
    "decoders": "Decoder",
}
_REGISTRIES = {
    **dict.fromkeys(_MODEL_KINDS, registry.MODELS),
    "post-processors": registry.POST_PROCESSORS,
    "datasets": registry.DATASETS,
    "samplers": registry.DATA_SAMPLERS,
    "frame-samplers": registry.FRAME_SAMPLERS,
    "transforms": registry.TRANSFORMS,
    "tasks": registry.TASKS,
    "metrics": registry.METRICS,
    "formats": registry.FORMATS,
    "readers": registry.READERS,
    "writers": registry.WRITERS,
    "hooks": registry.HOOKS,
}
KINDS = ("configs", *_REGISTRIES)

_SUPPLIED = (
    "augmentations background class_names crop_size dimensions labels layout multi_label num_classes path records "
    "shapes store"
).split()


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    package: str
    description: str
    arguments: tuple[tuple[str, str, str], ...] = ()  # name, default, type


def kind_named(word: str) -> str | None:
    """The kind that a word means, in the singular or the plural."""
    stem = re.sub(r"[\W_]", "", word.lower())
    return next((kind for kind in KINDS if kind.replace("-", "") in (stem, f"{stem}s", f"{stem}es")), None)


def entries(kind: str) -> list[Entry]:
    if kind == "configs":
        return [
            Entry(path.stem, kind, package, ast.get_docstring(ast.parse(path.read_bytes())) or "")
            for package, path in shipped_configs()
        ]
    parts = _REGISTRIES[kind].parts()
    return [
        Entry(name, kind, package_of(part), inspect.cleandoc(part.__doc__ or ""), _arguments(part))
        for name, part in sorted(parts.items())
        if kind not in _MODEL_KINDS or _model_kind(part) == kind
    ]


def find(name: str) -> list[Entry]:
    everything = [entry for kind in KINDS for entry in entries(kind)]
    found = [entry for entry in everything if entry.name == name]
    require(found, f"No kind or part is called {name!r}. {suggest(name, [*KINDS, *(e.name for e in everything)])}")
    return found


def _model_kind(part: Any) -> str:
    bases = {base.__name__ for base in getattr(part, "__mro__", ())}
    return next((kind for kind, base in _MODEL_KINDS.items() if base in bases), "models")


def _arguments(part: Any) -> tuple[tuple[str, str, str], ...]:
    def default(parameter: inspect.Parameter) -> str:
        if parameter.name in _SUPPLIED:
            return "(supplied)"
        return "(required)" if parameter.default is parameter.empty else repr(parameter.default)

    def kind(parameter: inspect.Parameter) -> str:
        text = "" if parameter.annotation is parameter.empty else inspect.formatannotation(parameter.annotation)
        return re.sub(r"\b(\w+\.)+", "", text).replace("Mapping[str, Any]", "dict")

    return tuple((name, default(parameter), kind(parameter)) for name, parameter in registry.parameters(part).items())
