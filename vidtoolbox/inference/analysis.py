"""One video's way through a model, whether it is a finished file or frames that are still arriving."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.errors import VideoError
from vidtoolbox.models import Piece, VideoModel
from vidtoolbox.models.front_ends.base import Cutter
from vidtoolbox.ops.arrays import choose_namespace, from_torch, on_device
from vidtoolbox.regions import Region
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import VideoInfo, open_video
from vidtoolbox.video.pushed import PushedFrames

_SECONDS_AT_A_TIME = 4.0  # of pushed frames: shorter turns would make small batches


class Analysis:
    """Takes the front end's batches in order, and runs the network on each piece as soon as it is complete."""

    def __init__(self, model: VideoModel, cutter: Cutter | None = None) -> None:
        self.model, self._cutter = model, cutter or model.cutter()
        self._rows: dict[str, list[Tensor]] = {}

    @torch.inference_mode()
    def push(self, batch: Any) -> None:
        self._run(self._cutter.push(batch))

    @torch.inference_mode()
    def finish(self, info: VideoInfo, xp: Any) -> Segments:
        """The raw rows of the whole video, as arrays of `xp`."""
        self._run(self._cutter.finish())
        fields = {name: torch.cat(parts) for name, parts in self._rows.items()}
        spans = self.model.front_end.video_spans(fields.pop("segment").numpy(), info).clip(0, info.duration)
        return Segments(segment=xp.asarray(spans), **{name: from_torch(values, xp) for name, values in fields.items()})

    def result(self, info: VideoInfo) -> VideoResult:
        xp = choose_namespace(self.model.arrays, self.model.device)
        with on_device(xp, self.model.device):
            return self.model.result(self.finish(info, xp), info.edges)

    def _run(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            for name, values in self.model.decoder.rows(self.model, piece).items():
                parts = self._rows.setdefault(name, [])
                parts.append(values)
                if len(parts) == 64:  # many small lasting tensors would fragment the heap
                    parts[:] = [torch.cat(parts)]


class CutVideo:
    """A video's pieces, kept so that the rest of the model can be run on them again with other settings."""

    @torch.inference_mode()
    def __init__(self, model: VideoModel, path: str | Path) -> None:
        cutter = model.cutter()
        with open_video(path, model.reader) as video:
            self._pieces = [piece for batch in model.front_end.batches(video) for piece in cutter.push(batch)]
        self._pieces, self._info = self._pieces + cutter.finish(), video.info

    def result(self, model: VideoModel) -> VideoResult:
        analysis = Analysis(model, Cutter())
        for piece in self._pieces:
            analysis.push(piece)
        return analysis.result(self._info)


class PushedVideo:
    """Frames go in one by one. Each is held only while the model may still read it, which its `look_ahead` says."""

    def __init__(self, model: VideoModel, region: Region | None = None) -> None:
        self._model, self._analysis = model, Analysis(model)
        self._frames = PushedFrames(model.front_end.frame_sizes, region)
        self._done_until = 0.0

    def push(self, frame: np.ndarray, time: float) -> None:
        self._frames.push(frame, time)
        settled = self._frames.timestamps[-1] - self._model.front_end.look_ahead
        if settled >= self._done_until + _SECONDS_AT_A_TIME:
            self._analyse_until(settled)
            self._frames.forget_before(self._model.front_end.first_frame_needed(self._frames.info, settled))

    def finish(self) -> VideoResult:
        if not len(self._frames):
            raise VideoError("There are no frames to predict on.")
        self._analyse_until(math.inf)
        return self._analysis.result(self._frames.info)

    def _analyse_until(self, seconds: float) -> None:
        for batch in self._model.front_end.batches(self._frames, self._done_until, seconds):
            self._analysis.push(batch)
        self._done_until = seconds
