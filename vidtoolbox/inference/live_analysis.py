"""A video's way through a model that decides as it goes, and holds only the recent past."""

import math
from dataclasses import dataclass

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.inference.analysis import Analysis
from vidtoolbox.inference.announcer import Announcer, Track
from vidtoolbox.model_core import ModelCore
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import VideoReader


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    turn: float  # between two runs of the network
    delay: float  # within which an end is announced
    memory: float  # for which rows are held

    @classmethod
    def of(cls, model: ModelCore, fps: float) -> "Timing":
        feed = model.front_end
        require(
            math.isfinite(feed.look_ahead),
            "A stream of this model reads the whole video for each moment, so the model cannot decide as it goes.",
        )
        turn, settling = max(feed.least_turn, 1.0), feed.settling_seconds(model.decoder.context_steps, fps)
        delay = feed.look_ahead + settling + 2 * turn
        if model.latency is not None and model.latency < delay:
            turn, delay = min(turn, model.latency / 4), model.latency
            require(
                feed.look_ahead <= delay / 2,
                f"This model's streams read {feed.look_ahead:g} s ahead, so its latency must be at least twice that.",
            )
        return cls(turn, delay, 2 * delay + max(settling, 10.0))


class LiveAnalysis:
    """At each turn, it takes the video to end there, and announces what lies far enough back to be trusted."""

    def __init__(self, model: ModelCore, min_score: float, fps: float) -> None:
        self.model, self.timing, self._frame_seconds = model, Timing.of(model, fps), 1 / fps
        self._analysis = Analysis(model, model.cutter(is_live=True))
        self._announcer = Announcer(min_score, self.timing.delay - 1e-3 if model.latency else math.inf)
        self.done_until = self._first = 0.0

    def advance(self, video: VideoReader, now: float) -> list[Track]:
        """`now` is the time of the newest frame that it may see."""
        feed, timing = self.model.front_end, self.timing
        until = math.floor((feed.own_time(now, video.info) - feed.look_ahead) / timing.turn - 1e-9) * timing.turn
        if until <= self.done_until:
            return []
        self._read(video, until)
        self._analysis.forget_before(until - timing.memory)
        self._first = max(now - timing.memory, 0.0)
        raw = self._analysis.so_far(video.info)
        return (
            []
            if raw is None
            else self._announce(raw, video, now, now - timing.delay + timing.turn + self._frame_seconds)
        )

    def finish(self, video: VideoReader) -> list[Track]:
        self._read(video, math.inf)
        return self._announce(self._analysis.finish(video.info), video, video.info.duration, math.inf)

    def _read(self, video: VideoReader, until: float) -> None:
        for batch in self.model.front_end.batches(video, self.done_until, until):
            self._analysis.push(batch)
        self.done_until = until

    def _announce(self, raw: Segments, video: VideoReader, now: float, frontier: float) -> list[Track]:
        with self.model.computing():
            found = self.model.found(raw, video.info.edges)
        return self._announcer.update(found, now, frontier, now - 1.5 * self.timing.delay, self._first)


def as_if_watched(model: ModelCore, video: VideoReader) -> VideoResult:
    """All that the model would announce of a finished video, whatever its score."""
    info = video.info
    live = LiveAnalysis(model, 0.0, info.usual_fps)
    tracks = [track for now in video.timestamps.tolist() for track in live.advance(video, now)] + live.finish(video)
    ended = sorted((track for track in tracks if track.has_ended and track.score), key=lambda track: -track.score)
    table = np.reshape([(track.start, track.end, track.label, track.score) for track in ended], (-1, 4))
    found = Segments(segment=table[:, :2], label=table[:, 2].astype(np.int64), score=table[:, 3])
    return VideoResult(info.duration, model.output_names, found, info.fps, edges=info.edges)


def decides_as_it_goes(model: ModelCore) -> bool:
    """Whether it does so on files too, so that its scores and its threshold are those of watching."""
    return model.latency is not None and bool(model.task.time_columns)
