"""One video's way through a model, whether it is a finished file or frames that are still arriving."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.feeds.base import Cutter, Piece
from vidtoolbox.model_core import ModelCore
from vidtoolbox.ops import namespace
from vidtoolbox.readouts.base import Rows
from vidtoolbox.regions import Region
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import VideoInfo, open_video
from vidtoolbox.video.pushed import Frame, PushedFrames

_SECONDS_AT_A_TIME = 4.0  # of pushed frames: shorter turns would make small batches


class Analysis:
    """Takes the front end's batches in order, and runs the network on each piece as soon as it is complete."""

    def __init__(self, model: ModelCore, cutter: Cutter | None = None) -> None:
        self.model, self._cutter = model, cutter or model.cutter()
        self._parts: list[Rows] = []

    def push(self, batch: Any) -> None:
        with self.model.computing():
            self._parts += self._run(self._cutter.push(batch))
            if len(self._parts) >= 64:  # many small lasting arrays would fragment the heap
                self._parts = [_joined(self._parts)]

    def finish(self, info: VideoInfo) -> Segments:
        """The raw rows of the whole video."""
        with self.model.computing():
            self._parts += self._run(self._cutter.finish())
            return self._raw(self._parts, info)

    def so_far(self, info: VideoInfo) -> Segments | None:
        """The raw rows if the video ended here, or None if there are none yet."""
        with self.model.computing():
            parts = [*self._parts, *self._run(self._cutter.peek())]
            return self._raw(parts, info) if parts else None

    def forget_before(self, seconds: float) -> None:
        """Let go of the rows that ended before this time on the pieces' clock."""
        if self._parts:
            with self.model.computing():
                rows = _joined(self._parts)
                (kept,) = np.nonzero(rows["segment"][:, 1] >= seconds)
                self._parts = [{name: values[namespace(values).asarray(kept)] for name, values in rows.items()}]

    def result(self, info: VideoInfo) -> VideoResult:
        with self.model.computing():
            return self.model.result(self.finish(info), info.edges)

    def _run(self, pieces: list[Piece]) -> list[Rows]:
        return [self.model.decoder.rows(self.model.run(piece), piece) for piece in pieces]

    def _raw(self, parts: Sequence[Rows], info: VideoInfo) -> Segments:
        rows, xp = _joined(parts), self.model.xp
        rows["segment"] = self.model.front_end.video_spans(rows["segment"], info).clip(0, info.duration)
        return Segments(**{name: xp.asarray(values) for name, values in rows.items()})


def _joined(parts: Sequence[Rows]) -> Rows:
    return {name: namespace(values).concatenate([part[name] for part in parts]) for name, values in parts[0].items()}


class CutVideo:
    """A video's pieces, kept so that the rest of the model can be run on them again with other settings."""

    def __init__(self, model: ModelCore, path: str | Path) -> None:
        cutter = model.cutter()
        with open_video(path, model.reader) as video, model.computing():
            self._pieces = [piece for batch in model.front_end.batches(video) for piece in cutter.push(batch)]
            self._pieces, self._info = self._pieces + cutter.finish(), video.info

    def result(self, model: ModelCore) -> VideoResult:
        analysis = Analysis(model, Cutter())
        for piece in self._pieces:
            analysis.push(piece)
        return analysis.result(self._info)


class PushedVideo:
    """Frames go in one by one. Each is held only while the model may still read it, which its `look_ahead` says."""

    def __init__(self, model: ModelCore, region: Region | None = None) -> None:
        self._model, self._analysis = model, Analysis(model)
        self._frames = PushedFrames(model.front_end.frame_sizes, region)
        self._done_until = 0.0

    def push(self, frame: Frame, time: float) -> None:
        self._frames.push(frame, time)
        settled = self._frames.timestamps[-1] - self._model.front_end.look_ahead
        if settled >= self._done_until + _SECONDS_AT_A_TIME:
            self._analyse_until(settled)
            self._frames.forget_before(self._model.front_end.first_frame_needed(self._frames.info, settled))

    @property
    def seconds(self) -> float:
        return self._frames.info.duration

    def finish(self) -> VideoResult:
        if not len(self._frames):
            raise VideoError("There are no frames to predict on.")
        self._analyse_until(math.inf)
        return self._analysis.result(self._frames.info)

    def _analyse_until(self, seconds: float) -> None:
        for batch in self._model.front_end.batches(self._frames, self._done_until, seconds):
            self._analysis.push(batch)
        self._done_until = seconds
