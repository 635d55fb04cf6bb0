"""All of a model but its network. It needs no torch, so that an exported graph can stand in for the network."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from vidtoolbox.errors import require, require_share
from vidtoolbox.feeds.base import Cutter, Feed, Piece
from vidtoolbox.ops import to_numpy
from vidtoolbox.ops.nms import best_first
from vidtoolbox.postprocess import Calibration, PostProcessor
from vidtoolbox.readouts.base import Readout, Rows
from vidtoolbox.regions import Region
from vidtoolbox.registry import POST_PROCESSORS, READERS, Settings
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.tasks import task_named

_LEAST_LIVE_STEPS = 8


class ModelCore(ABC):
    """A subclass sets `front_end` and `decoder`, and runs the network. `VideoModel` explains the settings."""

    front_end: Feed
    decoder: Readout

    def __init__(
        self,
        task: str,
        class_names: Sequence[str],
        post_processors: Sequence[Settings] = (),
        calibration: Settings | None = None,
        min_score: float = 0.0,
        reader: str | Settings = "pyav",
        multi_label: bool = False,
        regions: Sequence[Sequence[int]] = (),
        frame_size: Sequence[int] | None = None,
        latency: float | None = None,
    ) -> None:
        self.task, self.class_names = task_named(task, multi_label), list(class_names)
        self.regions, self.frame_size = [Region.parse(region) for region in regions], frame_size
        require_share(min_score=min_score)
        require(latency is None or 0.2 <= latency < math.inf, f"latency is 0.2 seconds or more, not {latency}.")
        READERS.find(reader if isinstance(reader, str) else reader.get("type", ""))
        self.min_score, self.reader, self.latency = min_score, reader, latency
        self.calibration = POST_PROCESSORS.build_as(Calibration, calibration) if calibration else Calibration()
        keep_from = self.calibration.uncalibrated(min_score) if min_score else None
        context = {"keep_from": keep_from, "num_classes": len(self.class_names)}
        self.post_processors = [POST_PROCESSORS.build_as(PostProcessor, step, **context) for step in post_processors]

    @abstractmethod
    def run(self, piece: Piece) -> Rows:
        """The network's result for a piece, as arrays of `xp`."""

    @property
    def xp(self) -> Any:
        """NumPy or CuPy."""
        return np

    @property
    def device(self) -> Any:
        """torch's, if it runs on torch."""
        return None

    def computing(self) -> AbstractContextManager[Any]:
        """Around all work on the network's inputs and results."""
        return nullcontext()

    def for_inference(self) -> "ModelCore":
        return self

    @property
    def output_names(self) -> list[str]:
        """What the labels of its results mean."""
        return self.decoder.output_names(self.class_names)

    def cutter(self, is_live: bool = False) -> Cutter:
        """For one video: cuts the front end's batches into the pieces that the decoder takes. Live ones are short."""
        multiple = self.decoder.step_multiple
        length = math.ceil(_LEAST_LIVE_STEPS / multiple) * multiple if is_live else self.decoder.stretch_steps
        return self.front_end.cutter(length, self.decoder.context_steps)

    def found(self, raw: Segments, edges: np.ndarray) -> Segments:
        """Post-process a video's rows, whose frames have these `edges`. Only the final ones come to the host."""
        found, duration = self.decoder.candidates(raw), float(edges[-1])
        for step in (*self.post_processors, self.calibration):
            found = step(found, duration)
        found = found[best_first(found.score)]
        final = Segments(**{name: to_numpy(values) for name, values in found.fields.items()})
        spans = final.segment.astype(np.float64)
        is_inside = (spans[:, 0] < duration) & (spans[:, 1] > 0) & (spans[:, 0] <= spans[:, 1])
        return final.replace(segment=self.decoder.on_frames(spans.clip(0, duration), edges))[is_inside]

    def result(self, raw: Segments, edges: np.ndarray) -> VideoResult:
        duration = float(edges[-1])
        found, curves = self.found(raw, edges), self.decoder.curves(raw, duration)
        return VideoResult(duration, self.output_names, found, (len(edges) - 1) / duration, curves, edges)
