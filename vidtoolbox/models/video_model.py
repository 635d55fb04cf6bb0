"""The one kind of model: a front end, perhaps a neck, named heads, a decoder and post-processors."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vidtoolbox.errors import ConfigError, require, require_choice
from vidtoolbox.features import FeatureStore
from vidtoolbox.feeds.base import Piece
from vidtoolbox.model_core import ModelCore
from vidtoolbox.models import fast
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.decoders.base import Decoder
from vidtoolbox.models.front_ends.base import FrontEnd
from vidtoolbox.models.heads.base import Head
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.weights import State, entries_under
from vidtoolbox.ops import int8
from vidtoolbox.ops.arrays import choose_namespace, from_torch, on_device
from vidtoolbox.readouts.base import Rows
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.runtime.precision import PRECISIONS
from vidtoolbox.tasks import Task, task_named

logger = logging.getLogger(__name__)

Labels = Mapping[str, Tensor]
Mixture = Sequence[tuple[float, Labels]]
"""The labels of each part of blended inputs, after its share."""

_namespace = cache(choose_namespace)
_UNNAMED_IN_KEYS = ("front_end", "decoder")


@MODELS.register_module()
class VideoModel(nn.Module, ModelCore):
    """Any `task`, from parts. The other model types are this one, with their task, front end and decoder chosen.

    `calibration` follows the post-processors, and `min_score` is the threshold on the scores that it gives.
    `multi_label` lets a video, or a frame, have several labels. `regions` are the parts of the frame that it looks at,
    in videos whose `frame_size` is this width and height. Training sets these three from the data. With a `latency`, it
    decides on each action within that many seconds of its end, whether it watches a stream or reads a file.
    `precision` is that of its backbones: "float32", "bfloat16" or "auto", which docs/precision.md explains.
    """

    front_end: FrontEnd
    decoder: Decoder

    default_task: ClassVar[str] = ""
    auto_settings: ClassVar[Mapping[str, str]] = {"min_score": "threshold", "calibration": "calibration"}

    def __init__(
        self,
        front_end: Settings,
        heads: Mapping[str, Settings | None],
        decoder: Settings,
        neck: Settings | None = None,
        task: str | None = None,
        class_names: Sequence[str] = (),
        num_classes: int | None = None,
        post_processors: Sequence[Settings] = (),
        calibration: Settings | None = None,
        min_score: float = 0.0,
        reader: str | Settings = "pyav",
        arrays: str = "auto",
        multi_label: bool = False,
        regions: Sequence[Sequence[int]] = (),
        frame_size: Sequence[int] | None = None,
        latency: float | None = None,
        precision: str = "auto",
    ) -> None:
        super().__init__()
        names = list(class_names or map(str, range(num_classes or 0)))
        require(names, "A model needs its class_names or num_classes. Training takes them from the data.")
        ModelCore.__init__(
            self,
            task or self.default_task,
            names,
            post_processors,
            calibration,
            min_score,
            reader,
            multi_label=multi_label,
            regions=regions,
            frame_size=frame_size,
            latency=latency,
        )
        self._check_class_count("model", num_classes)
        require(precision != "int8", "int8 must be checked on a model's own videos first: run `vidtoolbox quantize`.")
        require_choice("precision", precision, PRECISIONS)
        self.arrays = arrays
        self.front_end = MODELS.build_as(FrontEnd, front_end, reader=reader, num_classes=len(self.class_names))
        self.neck = MODELS.build_as(Neck, neck, shapes=self.front_end.shapes) if neck else None
        self.heads = self._build_heads(heads)
        self.decoder = MODELS.build_as(
            Decoder, decoder, neck=self.neck, class_names=self.class_names, multi_label=multi_label
        )
        self._check_that_parts_fit()
        for backbone in self.backbones_in_auto().values():
            backbone.precision = precision
        self.register_state_dict_post_hook(_shorten_keys)
        self.register_load_state_dict_pre_hook(_lengthen_keys)

    def _build_heads(self, heads: Mapping[str, Settings | None]) -> nn.ModuleDict:
        require(isinstance(heads, Mapping) and "type" not in heads, "heads are named: dict(name=dict(type=...), ...).")
        context = {
            "shapes": {**self.front_end.shapes, **(self.neck.shapes if self.neck else {})},
            "num_classes": len(self.class_names),
            "background": self.task.has_background,
            "multi_label": self.task.multi_label,
        }
        built = nn.ModuleDict()
        for name, settings in ((name, settings) for name, settings in heads.items() if settings is not None):
            try:
                self._check_class_count("It", settings.get("num_classes") if isinstance(settings, Mapping) else None)
                built[name] = MODELS.build_as(Head, settings, **context)
            except ConfigError as error:
                raise ConfigError(f"The head {name!r}: {error}") from error
        return built

    def _check_that_parts_fit(self) -> None:
        provider: dict[str, str] = {}
        for name, head in self.named_heads().items():
            require(
                self.decoder.labels in head.label_kinds(),
                f"The head {name!r}: {type(head).__name__} learns from "
                f"{' or '.join(kind.__name__ for kind in head.label_kinds())}, "
                f"but {type(self).__name__} gives {self.decoder.labels.__name__}.",
            )
            for field in head.provides:
                require(
                    field not in provider, f"The head {name!r}: The head {provider.get(field)!r} gives {field} already."
                )
                provider[field] = name
        offered = {*provider, *self.decoder.adds, "segment", "label", "score"}
        for part, needs in [(self, self.decoder.needs), *((step, step.needs) for step in self.post_processors)]:
            for field in needs:
                require(
                    field in offered,
                    f"{type(part).__name__} needs {field!r}, which no head provides. "
                    f"The heads provide: {', '.join(provider) or 'nothing'}.",
                )

    def _check_class_count(self, owner: str, stated: int | None) -> None:
        require(
            stated in (None, len(self.class_names)),
            f"{owner} sets num_classes={stated}, but the data has {len(self.class_names)} classes. "
            "Leave it out: it comes from the data.",
        )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def backbone(self) -> Backbone:
        """Its front end's, where that takes clips."""
        return self.front_end.backbone  # type: ignore[return-value]

    @property
    def store(self) -> FeatureStore:
        """Its front end's, where that has streams."""
        return self.front_end.store  # type: ignore[return-value]

    def named_heads(self) -> dict[str, Head]:
        return {name: head for name, head in self.heads.items() if isinstance(head, Head)}

    def backbones_in_auto(self) -> dict[str, Backbone]:
        """By name, those for which no precision was asked."""
        modules = self.front_end.named_modules()
        return {name: part for name, part in modules if isinstance(part, Backbone) and part.precision == "auto"}

    def use_int8(self, ranges: State) -> None:
        """Where the processor suits it. `ranges` are by backbone and layer."""
        if ranges and not (self.device.type == "cpu" and int8.is_usable()):
            logger.info("This model is quantized, but int8 needs a CPU with AVX-512 VNNI, so it runs as the original.")
            return
        for name, backbone in self.backbones_in_auto().items():
            if own := entries_under(f"{name}.", ranges):
                backbone.precision, backbone.int8_ranges = "int8", own

    def part(self, name: str) -> nn.Module:
        """A submodule by the name that its weights have in a file, such as "streams.appearance.backbone"."""
        return self.get_submodule(_full_name(self, name))

    def init_weights(self) -> None:
        """Called once before training, and never for a saved model."""
        self.front_end.init_weights()

    def forward(self, inputs: Any, labels: Labels | Mixture | None = None) -> dict[str, Tensor]:
        """With labels, each head's loss. Without, the fields that the heads provide."""
        outputs = self.front_end(inputs)
        outputs = {**outputs, **self.neck(outputs)} if self.neck else outputs
        if labels is not None:
            return self._losses(outputs, [(1.0, labels)] if isinstance(labels, Mapping) else labels)
        fields: dict[str, Tensor] = {}
        for head in (head for head in self.named_heads().values() if head.provides):
            fields |= head.predict(self.front_end.merge_views(head(outputs[head.input]).float()))
        return self.decoder.complete(fields, outputs)

    def _losses(self, outputs: Mapping[str, Tensor], mixture: Mixture) -> dict[str, Tensor]:
        targets = [
            (share, self.decoder.head_labels(self.front_end.repeat_labels(own), outputs)) for share, own in mixture
        ]
        losses = {}
        for name, head in self.named_heads().items():
            output = head(outputs[head.input])
            losses[name] = (
                head.loss_weight * torch.stack([share * head.loss(output, own) for share, own in targets]).sum()
            )
        return losses

    @property
    def xp(self) -> Any:
        return _namespace(self.arrays, self.device)

    @contextmanager
    def computing(self) -> Iterator[None]:
        with torch.inference_mode(), on_device(self.xp, self.device):
            yield

    def run(self, piece: Piece) -> Rows:
        xp = self.xp
        return {name: from_torch(values, xp) for name, values in self.decoder.run(self, piece).items()}

    def for_inference(self) -> "VideoModel":
        """The fast twin of this model with its present weights."""
        return fast.for_inference(self)


def _shorten_keys(model: VideoModel, state: dict[str, Tensor], prefix: str, _metadata: Any) -> None:
    """Weights are saved as "backbone.…", not "front_end.backbone.…": files do not depend on what holds a part."""
    for key in [key for key in state if key.startswith(prefix)]:  # all of them, to keep their order
        owner, _, rest = key.removeprefix(prefix).partition(".")
        state[prefix + rest if owner in _UNNAMED_IN_KEYS else key] = state.pop(key)


def _lengthen_keys(model: VideoModel, state: dict[str, Tensor], prefix: str, *_others: Any) -> None:
    for key in [key for key in state if key.startswith(prefix)]:
        state[prefix + _full_name(model, key.removeprefix(prefix))] = state.pop(key)


def _full_name(model: VideoModel, name: str) -> str:
    first = name.partition(".")[0]
    for owner in _UNNAMED_IN_KEYS:
        if isinstance(getattr(getattr(model, owner), first, None), nn.Module | Tensor):
            return f"{owner}.{name}"
    return name


def model_class(settings: Settings) -> type[VideoModel]:
    require(isinstance(settings, Mapping) and "type" in settings, "The config has no model=dict(type=...).")
    kind = MODELS.find(settings["type"])
    require(issubclass(kind, VideoModel), f"{settings['type']} is a part of a model, not a whole one.")
    return kind


def task_of(settings: Settings) -> Task:
    """The task of the model with these settings, without building it."""
    return task_named(settings.get("task") or model_class(settings).default_task, bool(settings.get("multi_label")))


def build_model(settings: Settings, class_names: Sequence[str]) -> VideoModel:
    stated = settings.get("class_names") if isinstance(settings, Mapping) else None
    require(
        stated is None or list(stated) == list(class_names), "model.class_names differ from the data's. Leave them out."
    )
    return MODELS.build_as(VideoModel, settings, class_names=class_names)
