"""The front end that encodes a video once, as a sequence of steps."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from vidtoolbox.errors import require, require_count, suggest
from vidtoolbox.features import Extractor
from vidtoolbox.features.backbone import BackboneExtractor
from vidtoolbox.feeds.step_cutter import Steps
from vidtoolbox.feeds.steps import StepFeed
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.building import is_backbone
from vidtoolbox.models.front_ends.base import FrontEnd, some_rows
from vidtoolbox.models.heads.base import ClipLabels
from vidtoolbox.models.heads.point_labels import PointLabels
from vidtoolbox.models.heads.step_heads import StepLabels
from vidtoolbox.models.shapes import ANY_LENGTH
from vidtoolbox.models.streams.base import Adapter, ExportInputs
from vidtoolbox.models.streams.probe import LinearProbe, examples_of
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import VideoInfo, VideoReader

_DATASETS: dict[type, str] = {ClipLabels: "LabelledSteps", PointLabels: "ActionSteps", StepLabels: "EveryStep"}


@MODELS.register_module()
class Streams(FrontEnd, StepFeed):
    """`streams` turn a video into `rate` steps a second. A backbone given as a stream is frozen.

    Each stream goes through the neck and heads on its own, so that none can lean on another, and the heads' outputs
    are averaged by `stream_weights`. A `LinearProbe` goes past both, and the decoder blends in its scores by its
    weight. `class_strides` has a number for each class: a class of long actions is looked for on every so-manyth
    step alone.
    """

    auto_settings: ClassVar[Mapping[str, str]] = {
        "rate": "step_rate",
        "class_strides": "class_strides",
        "stream_weights": "stream_weights",
    }

    def __init__(
        self,
        num_classes: int,
        streams: Mapping[str, Settings | None] | None = None,
        backbone: Settings | None = None,
        stream_weights: Mapping[str, float] | None = None,
        rate: float = 10.0,
        width: int = 96,
        class_strides: Sequence[int] | None = None,
        reader: str | Settings = "pyav",
    ) -> None:
        super().__init__()
        require_count(width=width)
        require(
            isinstance(rate, int | float) and 0 < rate <= 1000, f"rate is steps a second, up to 1000, not {rate!r}."
        )
        given = {name: part for name, part in {**(streams or {}), "backbone": backbone}.items() if part is not None}
        require(given and "mask" not in given, "Give a `backbone`, or `streams`: dict(name=dict(type=...), ...).")
        self.streams = nn.ModuleDict(
            {name: _build_adapter(settings, width, num_classes) for name, settings in given.items()}
        )
        require(self.networks, "A LinearProbe needs another kind of stream beside it, for the neck and the heads.")
        self.stream_weights = dict(stream_weights or dict.fromkeys(given, 1.0))
        for name in self.stream_weights:
            require(name in given, f"stream_weights names {name!r}, which is no stream. {suggest(name, given)}")
        weights = self.stream_weights.values()
        require(min(weights) >= 0 < sum(weights), "stream_weights must be positive.")
        self.class_strides = list(class_strides or [1] * num_classes)
        require(
            len(self.class_strides) == num_classes, f"class_strides needs a number for each of {num_classes} classes."
        )
        for stride in self.class_strides:
            require_count(**{"A class's stride": stride})
        self.rate, self.reader = rate, reader
        self.shapes = {"steps": (width, ANY_LENGTH), "mask": (1, ANY_LENGTH)}
        self.encoder_context = max(adapter.context for adapter in self.adapters.values())
        self._view_counts = {
            name: len(adapter.views(torch.zeros(1, 1, *adapter.extractor.step_shape)))
            for name, adapter in self.networks.items()
        }

    @property
    def adapters(self) -> dict[str, Adapter]:
        return {name: adapter for name, adapter in self.streams.items() if isinstance(adapter, Adapter)}

    @property
    def extractors(self) -> dict[str, Extractor]:
        return {name: adapter.extractor for name, adapter in self.adapters.items()}

    @property
    def probes(self) -> dict[str, LinearProbe]:
        return {name: adapter for name, adapter in self.adapters.items() if isinstance(adapter, LinearProbe)}

    @property
    def networks(self) -> dict[str, Adapter]:
        """The adapters that go through the neck and the heads."""
        own = {name: a.network if isinstance(a, LinearProbe) else a for name, a in self.adapters.items()}
        return {name: adapter for name, adapter in own.items() if adapter is not None}

    def _weight(self, name: str) -> float:
        """A stream that is both a probe and a network gives each half of its weight."""
        return self.stream_weights.get(name, 0) / ((name in self.probes) + (name in self.networks))

    def init_weights(self) -> None:
        for adapter in self.adapters.values():
            adapter.init_weights()

    def describe(self) -> dict[str, Any]:
        streams = {
            name: {"step_shape": adapter.extractor.step_shape, "from": adapter.extractor.identity()}
            for name, adapter in self.adapters.items()
        }
        return {"steps_per_second": self.rate, "class_strides": self.class_strides, "streams": streams}

    def backbone_extractors(self) -> dict[str, BackboneExtractor]:
        return {name: a.extractor for name, a in self.adapters.items() if isinstance(a.extractor, BackboneExtractor)}

    def sample_clips(self, video: VideoReader, count: int) -> Iterator[tuple[Backbone, Tensor]]:
        times = np.arange(0, video.info.duration, 1 / self.rate)
        for extractor in self.backbone_extractors().values():
            for batch in extractor.batches(video, some_rows(extractor.clips(video.info, times)[0], count)):
                yield extractor.backbone, torch.as_tensor(batch)[:, -1]

    def encode(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """All that does not depend on `stream_weights`.

        "encoded" is (views of all networks, batch, steps, width). Outside training, "probed" is (probes, batch, steps,
        classes), if there are probes.
        """
        encoded = []
        for name, adapter in self.networks.items():
            values = inputs[name].float()
            views = [values] if self.training else adapter.views(values)
            encoded += [adapter(view, inputs["mask"]) for view in views]
        probed = [] if self.training else [p(inputs[name].float(), inputs["mask"]) for name, p in self.probes.items()]
        return {"encoded": torch.stack(encoded), **({"probed": torch.stack(probed)} if probed else {})}

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """With the views one after another in the batch."""
        parts = inputs if "encoded" in inputs else self.encode(inputs)
        encoded = parts["encoded"]
        mask = inputs["mask"].to(encoded.dtype).repeat(encoded.shape[0], 1)[:, None]
        outputs = {"steps": encoded.flatten(0, 1).transpose(1, 2) * mask, "mask": mask}
        weights = [self._weight(name) for name in self.probes]
        if "probed" in parts and any(weights):
            mean = (parts["probed"] * mask.new_tensor(weights)[:, None, None, None]).sum(dim=0) / sum(weights)
            outputs |= {
                "probe_logits": mean,
                "probe_share": mask.new_tensor(sum(weights) / sum(self.stream_weights.values())),
            }
        return outputs

    def repeat_labels(self, labels: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: torch.cat([values] * len(self._view_weights())) for name, values in labels.items()}

    def merge_views(self, output: Tensor) -> Tensor:
        weights = self._view_weights()
        by_view = output.unflatten(0, (len(weights), -1))
        return torch.stack([weight * by_view[number] for number, weight in enumerate(weights)]).sum(dim=0)

    def _view_weights(self) -> list[float]:
        """Each view has an equal part of its stream's weight."""
        counts = {name: 1 if self.training else count for name, count in self._view_counts.items()}
        weights = {name: self._weight(name) for name in counts}
        weights = weights if any(weights.values()) else dict.fromkeys(counts, 1)  # where the probes decide alone
        return [weights[name] / sum(weights.values()) / count for name, count in counts.items() for _ in range(count)]

    def dataset(self, labels: type) -> tuple[str, dict[str, Any]]:
        augmentations = {name: adapter.augmentation for name, adapter in self.networks.items()}
        context = {"store": self.store, "augmentations": augmentations, "class_strides": self.class_strides}
        return _DATASETS.get(labels, ""), context

    def pictures(self, sample: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: adapter.pictures(sample[name][sample["mask"]]) for name, adapter in self.networks.items()}

    def prepare(self, videos: Mapping[Path, VideoInfo], part: slice = slice(None)) -> None:
        self.store.fill(videos, part)

    def fit(self, records: Sequence[VideoRecord], infos: Mapping[Path, VideoInfo], class_names: Sequence[str]) -> None:
        for name, probe in self.probes.items():
            if examples := examples_of(self.store, name, records, infos):
                probe.fit(examples, class_names)

    def encoded(self, values: Steps) -> Steps:
        device = next(self.parameters()).device
        inputs = {name: torch.from_numpy(steps).to(device)[None] for name, steps in values.items()}
        mask = torch.ones(next(iter(inputs.values())).shape[:2], dtype=torch.bool, device=device)
        return {name: parts[:, 0].transpose(0, 1) for name, parts in self.encode({**inputs, "mask": mask}).items()}

    def piece_inputs(self, encoded: Steps) -> dict[str, Tensor]:
        inputs = {name: values.transpose(0, 1)[:, None] for name, values in encoded.items()}  # (any, 1, steps, any)
        return {**inputs, "mask": torch.ones_like(inputs["encoded"][0, :, :, 0], dtype=torch.bool)}

    def joined(self, runs: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(runs))

    def export_stages(self) -> dict[str, nn.Module]:
        return {name: stage for name, adapter in self.adapters.items() if (stage := adapter.export_stage()) is not None}

    def portable(self) -> dict[str, Any] | None:
        extractors = {name: extractor.portable() for name, extractor in self.extractors.items()}
        steps = {"rate": self.rate, "class_strides": self.class_strides, "context": self.encoder_context}
        return {"type": "steps", "extractors": extractors, **steps} if all(extractors.values()) else None

    def export_inputs(self, video: VideoReader, steps: int) -> ExportInputs:
        times = (np.arange(steps) + 0.5) / self.rate
        by_stream = (adapter.export_inputs(name, video, times) for name, adapter in self.adapters.items())
        return {name: entry for inputs in by_stream for name, entry in inputs.items()}

    def from_export_inputs(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        values = {name: adapter.exported_values(name, inputs) for name, adapter in self.adapters.items()}
        any_stream = next(iter(values.values()))
        return {**values, "mask": torch.ones_like(any_stream.flatten(2)[:, :, 0], dtype=torch.bool)}


def _build_adapter(settings: Settings, width: int, num_classes: int) -> Adapter:
    settings = {"type": "ClipFeatures", "backbone": settings} if is_backbone(settings) else settings
    return MODELS.build_as(Adapter, settings, width=width, num_classes=num_classes)
