"""The one kind of model: a front end, perhaps a neck, named heads, a decoder and post-processors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.errors import ConfigError, require, require_share
from vidtoolbox.features import FeatureStore
from vidtoolbox.models import fast
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.decoders.base import Decoder
from vidtoolbox.models.front_ends.base import Cutter, FrontEnd
from vidtoolbox.models.heads.base import Head
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.ops import to_numpy
from vidtoolbox.ops.nms import best_first
from vidtoolbox.postprocess import Calibration, PostProcessor
from vidtoolbox.regions import Region
from vidtoolbox.registry import MODELS, POST_PROCESSORS, READERS, Settings
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.tasks import Task, task_named

Labels = Mapping[str, Tensor]
Mixture = Sequence[tuple[float, Labels]]
"""The labels of each part of blended inputs, after its share."""

_UNNAMED_IN_KEYS = ("front_end", "decoder")


@MODELS.register_module()
class VideoModel(nn.Module):
    """Any `task`, from parts. The other model types are this one, with their task, front end and decoder chosen.

    `calibration` follows the post-processors, and `min_score` is the threshold on the scores that it gives.
    `multi_label` lets a video, or a frame, have several labels. `regions` are the parts of the frame that it looks at,
    in videos whose `frame_size` is this width and height. Training sets these three from the data.
    """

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
    ) -> None:
        super().__init__()
        self.task = task_named(task or self.default_task, multi_label)
        self.regions, self.frame_size = [Region.parse(region) for region in regions], frame_size
        self.class_names = list(class_names or map(str, range(num_classes or 0)))
        require(self.class_names, "A model needs its class_names or num_classes. Training takes them from the data.")
        self._check_class_count("model", num_classes)
        require_share(min_score=min_score)
        READERS.find(reader if isinstance(reader, str) else reader.get("type", ""))
        self.min_score, self.reader, self.arrays = min_score, reader, arrays

        self.calibration = POST_PROCESSORS.build_as(Calibration, calibration) if calibration else Calibration()
        keep_from = self.calibration.uncalibrated(min_score) if min_score else None
        self.post_processors = [
            POST_PROCESSORS.build_as(PostProcessor, s, keep_from=keep_from) for s in post_processors
        ]

        self.front_end = MODELS.build_as(FrontEnd, front_end, reader=reader, num_classes=len(self.class_names))
        self.neck = MODELS.build_as(Neck, neck, shapes=self.front_end.shapes) if neck else None
        self.heads = self._build_heads(heads)
        self.decoder = MODELS.build_as(
            Decoder, decoder, neck=self.neck, class_names=self.class_names, multi_label=multi_label
        )
        self._check_that_parts_fit()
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

    @property
    def output_names(self) -> list[str]:
        """What the labels of its results mean."""
        return self.decoder.output_names(self.class_names)

    def named_heads(self) -> dict[str, Head]:
        return {name: head for name, head in self.heads.items() if isinstance(head, Head)}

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

    def cutter(self) -> Cutter:
        """For one video: cuts the front end's batches into the pieces that the decoder takes."""
        return self.front_end.cutter(self.decoder.stretch_steps, self.decoder.context_steps)

    def for_inference(self) -> "VideoModel":
        """The fast twin of this model with its present weights."""
        return fast.for_inference(self)

    def result(self, raw: Segments, edges: np.ndarray) -> VideoResult:
        """Post-process a video's rows, which are NumPy or CuPy arrays. Only the final ones come to the host.

        `edges` are the times of its frames.
        """
        found, duration = self.decoder.candidates(raw), float(edges[-1])
        for step in (*self.post_processors, self.calibration):
            found = step(found, duration)
        found = found[best_first(found.score)]
        final = Segments(**{name: to_numpy(values) for name, values in found.fields.items()})
        spans = final.segment.astype(np.float64)
        is_inside = (spans[:, 0] < duration) & (spans[:, 1] > 0) & (spans[:, 0] <= spans[:, 1])
        final = final.replace(segment=self.decoder.on_frames(spans.clip(0, duration), edges))[is_inside]
        curves = self.decoder.curves(raw, duration)
        return VideoResult(duration, self.output_names, final, (len(edges) - 1) / duration, curves, edges)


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
