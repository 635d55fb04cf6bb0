"""What every whole model offers: a backbone, perhaps a neck, named heads, and one path from a video to its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.errors import ConfigError, require
from vidtoolbox.models import fast
from vidtoolbox.models.heads.base import ClipLabels, Head
from vidtoolbox.models.necks.base import Neck
from vidtoolbox.models.shapes import Shapes
from vidtoolbox.ops import to_numpy
from vidtoolbox.ops.nms import best_first
from vidtoolbox.postprocess import PostProcessor
from vidtoolbox.registry import MODELS, POST_PROCESSORS, READERS, Settings
from vidtoolbox.structures import Curve, Segments, VideoResult
from vidtoolbox.video import VideoInfo, VideoReader, open_video


class VideoModel(nn.Module, ABC):
    """Predicting has three steps, so that decoding can run ahead and post-processing can be repeated alone.

    `inputs` decodes, `scores` runs the network, and `result` post-processes.
    """

    task: ClassVar[str]  # "classify" or "detect"
    dataset: ClassVar[str]  # the kind of training set that it learns from
    labels: ClassVar[type] = ClipLabels
    backbone: Any

    def __init__(
        self,
        class_names: Sequence[str] = (),
        num_classes: int | None = None,
        post_processors: Sequence[Settings] = (),
        min_score: float = 0.0,
        reader: str | Settings = "pyav",
        arrays: str = "auto",
    ) -> None:
        super().__init__()
        self.class_names = list(class_names or map(str, range(num_classes or 0)))
        require(self.class_names, "A model needs its class_names or num_classes. Training takes them from the data.")
        self._check_class_count("model", num_classes)
        self.post_processors = [POST_PROCESSORS.build_as(PostProcessor, step) for step in post_processors]
        READERS.find(reader if isinstance(reader, str) else reader.get("type", ""))
        self.min_score, self.reader, self.arrays = min_score, reader, arrays

    def attach(
        self, shapes: Shapes, neck: Settings | None, heads: Mapping[str, Settings | None], **context: Any
    ) -> None:
        """Build the neck and the heads on a backbone with these outputs, and check that all parts fit."""
        self.neck = MODELS.build_as(Neck, neck, shapes=shapes, **context) if neck else None
        shapes = {**shapes, **(self.neck.shapes if self.neck else {})}
        require(isinstance(heads, Mapping) and "type" not in heads, "heads are named: dict(name=dict(type=...), ...).")
        self.heads = nn.ModuleDict()
        context |= {"shapes": shapes, "num_classes": len(self.class_names), "background": self.task == "detect"}
        self.provider: dict[str, str] = {}
        for name, settings in ((name, settings) for name, settings in heads.items() if settings is not None):
            try:
                self._check_class_count("It", settings.get("num_classes") if isinstance(settings, Mapping) else None)
                self.heads[name] = head = MODELS.build_as(Head, settings, **context)
                require(
                    head.learns_from is self.labels,
                    f"{type(head).__name__} learns from {head.learns_from.__name__}, "
                    f"but {type(self).__name__} gives {self.labels.__name__}.",
                )
                for field in head.provides:
                    require(field not in self.provider, f"The head {self.provider.get(field)!r} gives {field} already.")
                    self.provider[field] = name
            except ConfigError as error:
                raise ConfigError(f"The head {name!r}: {error}") from error

    def require_fields(self, own_needs: Iterable[str], own_fields: Iterable[str] = ()) -> None:
        offered = {*self.provider, *own_fields, "segment", "label", "score"}
        for part, needs in [(self, own_needs), *((step, step.needs) for step in self.post_processors)]:
            for field in needs:
                require(
                    field in offered,
                    f"{type(part).__name__} needs {field!r}, which no head provides. "
                    f"The heads provide: {', '.join(self.provider) or 'nothing'}.",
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

    def named_heads(self) -> dict[str, Head]:
        return {name: head for name, head in self.heads.items() if isinstance(head, Head)}

    def init_weights(self) -> None:
        """Called once before training, and never for a saved model."""
        self.backbone.init_weights()

    @abstractmethod
    def features(self, inputs: Any) -> dict[str, Tensor]:
        """The backbone's outputs for a batch of inputs."""

    @abstractmethod
    def dataset_context(self) -> dict[str, Any]:
        """What its training set must know, so that training sees videos as prediction does."""

    @abstractmethod
    def describe_input(self) -> dict[str, Any]:
        """How a video becomes the network's input, as plain data for other programs."""

    def forward(self, inputs: Any, labels: Mapping[str, Tensor] | None = None) -> dict[str, Tensor]:
        """With labels, each head's loss. Without, the fields that the heads provide."""
        outputs = self.features(inputs)
        outputs = {**outputs, **self.neck(outputs)} if self.neck else outputs
        if labels is None:
            return self.predicted(outputs)
        known = self.known(labels, outputs)
        heads = self.named_heads().items()
        return {name: head.loss_weight * head.loss(head(outputs[head.input]), known) for name, head in heads}

    def known(self, labels: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Any:
        """A batch's labels as the heads take them."""
        return self.labels(**labels)

    def predicted(self, outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        heads = (head for head in self.named_heads().values() if head.provides)
        by_head = (head.predict(self.merged(head(outputs[head.input]).float())) for head in heads)
        return {field: values for fields in by_head for field, values in fields.items()}

    def merged(self, output: Tensor) -> Tensor:
        """A head's output with one row for each input."""
        return output

    def for_inference(self) -> "VideoModel":
        """The fast twin of this model with its present weights."""
        return fast.for_inference(self)

    def open(self, path: str | Path) -> VideoReader:
        return open_video(path, self.reader)

    @abstractmethod
    def inputs(self, video: VideoReader) -> Iterator[Any]:
        """A video as batches of bounded size. This runs in a thread of its own."""

    @abstractmethod
    def scores(self, info: VideoInfo, batches: Iterable[Any]) -> dict[str, Tensor]:
        """The network's raw fields for a video, with `segment`, one row for each window or step."""

    @abstractmethod
    def candidates(self, raw: Segments) -> Segments:
        """Raw rows as rows with one `label` and one `score` each."""

    def curve(self, raw: Segments, duration: float) -> Curve | None:
        """Actionness over time, for a model that has it."""
        return None

    def result(self, raw: Segments, duration: float, fps: float) -> VideoResult:
        """Post-process raw rows, which are NumPy or CuPy arrays. Only the final segments come to the host."""
        found = self.candidates(raw)
        for step in self.post_processors:
            found = step(found, duration)
        found = found[best_first(found.score)]
        final = Segments(**{name: to_numpy(found.fields[name]) for name in ("segment", "label", "score")})
        final = final.replace(segment=final.segment.astype(np.float64).clip(0, duration))
        final = final[final.segment[:, 1] > final.segment[:, 0]]
        return VideoResult(duration, self.output_names, final, fps, self.curve(raw, duration))

    @property
    def output_names(self) -> list[str]:
        """What the labels of its results mean."""
        return self.class_names


def build_model(settings: Settings, class_names: Sequence[str]) -> VideoModel:
    stated = settings.get("class_names") if isinstance(settings, Mapping) else None
    require(
        stated is None or list(stated) == list(class_names), "model.class_names differ from the data's. Leave them out."
    )
    return MODELS.build_as(VideoModel, settings, class_names=class_names)
