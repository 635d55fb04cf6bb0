"""`model.stream()`: frames go in as they happen, and the starts and ends of actions come out."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Real

from vidtoolbox.errors import VideoError
from vidtoolbox.inference.analysis import PushedVideo
from vidtoolbox.inference.announcer import Track
from vidtoolbox.inference.live_analysis import LiveAnalysis, Timing
from vidtoolbox.model_core import ModelCore
from vidtoolbox.regions import Region
from vidtoolbox.structures import Event
from vidtoolbox.video.pushed import Frame, PushedFrames

_USUAL_FPS = 25.0
_JUMP_SECONDS, _JUMP_INTERVALS = 2.0, 10  # a longer wait for a frame than both is a gap
_OUT_OF_ORDER_SECONDS = 0.5
_CLASSIFIED_SECONDS = 3.0


class Stream:
    """Times are on the caller's clock. Where that steps back, they go on from where it was."""

    def __init__(self, model: ModelCore, min_score: float, region: Region | None = None) -> None:
        self._model, self.min_score, self._region = model, min_score, region
        self._kind: type[_Run] = _Actions if model.task.time_columns else _Labels
        self._kind.delay_of(model, _USUAL_FPS)  # which refuses a model that cannot watch
        self._run: _Run | None = None
        self._interval: float | None = None
        self._origin = self._shift = 0.0
        self._reason: str | None = None
        self.time: float | None = None  # of the newest frame

    @property
    def delay(self) -> float:
        """The seconds within which an action's end is announced. A window detector's follows the frame rate."""
        return self._run.delay if self._run else self._kind.delay_of(self._model, _USUAL_FPS)

    def push(self, frame: Frame, time: float) -> list[Event]:
        """`frame` is uint8 RGB (height, width, 3), and `time` is in seconds."""
        if not (isinstance(time, Real) and math.isfinite(time)):
            raise VideoError(f"push takes a frame, and then its time as a number of seconds, not {time!r:.40}.")
        time, events = float(time) + self._shift, []
        if self.time is not None:
            step, usual = time - self.time, self._interval or 1 / _USUAL_FPS
            if -_OUT_OF_ORDER_SECONDS < step <= 1e-6 and self._run:
                return []
            if step <= 1e-6:
                self._shift, time = self._shift + usual - step, self.time + usual
            if step <= 1e-6 or (self._interval and step > max(_JUMP_SECONDS, _JUMP_INTERVALS * usual)):
                events = self.gap("The timestamps jumped.")
            elif self._run:
                self._interval = step if self._interval is None else 0.9 * usual + 0.1 * step
        if self._reason and self.time is not None:
            events.append(Event("gap", None, None, self.time, time, time, self._reason))
        if self._run is None:
            self._run, self._origin = self._kind(self._model, self.min_score, self._region), time
        tracks = self._run.push(frame, time - self._origin)
        self.time, self._reason = time, None
        return events + self._events(tracks)

    def gap(self, reason: str = "Frames are missing.") -> list[Event]:
        """End the open actions, since frames will be missing. The next frame brings a "gap" event with this reason."""
        self._reason = self._reason or reason
        return self.flush()

    def flush(self) -> list[Event]:
        """All that is left to announce, as at the end of the video."""
        run, self._run = self._run, None
        return self._events(run.finish()) if run and self.time is not None and self.time >= self._origin else []

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self._run = None

    def _events(self, tracks: list[Track]) -> list[Event]:
        names, now = self._model.output_names, self.time or 0.0

        def event(track: Track) -> Event:
            kind, end = ("end", self._origin + track.end) if track.has_ended else ("start", None)
            return Event(kind, names[track.label], track.score, self._origin + track.start, end, max(now, end or now))

        return list(map(event, tracks))


class _Run(ABC):
    """An unbroken stretch of a stream. Its times start at 0."""

    def __init__(self, model: ModelCore, min_score: float, region: Region | None) -> None:
        self.model, self.min_score, self.region = model, min_score, region
        self.delay = self.delay_of(model, _USUAL_FPS)

    @staticmethod
    @abstractmethod
    def delay_of(model: ModelCore, fps: float) -> float: ...

    @abstractmethod
    def push(self, frame: Frame, time: float) -> list[Track]: ...

    @abstractmethod
    def finish(self) -> list[Track]: ...


class _Actions(_Run):
    def __init__(self, model: ModelCore, min_score: float, region: Region | None) -> None:
        super().__init__(model, min_score, region)
        self._frames = PushedFrames(model.front_end.frame_sizes, region)
        self._live: LiveAnalysis | None = None

    @staticmethod
    def delay_of(model: ModelCore, fps: float) -> float:
        return Timing.of(model, fps).delay

    def push(self, frame: Frame, time: float) -> list[Track]:
        self._frames.push(frame, time)
        if len(self._frames) < 3:  # which tell the frame rate
            return []
        live, feed = self._analysis(), self.model.front_end
        done_before, tracks = live.done_until, live.advance(self._frames, time)
        if live.done_until > done_before:
            self._frames.forget_before(feed.first_frame_needed(self._frames.info, live.done_until))
            self._frames.forget_times_before(time - 2 * live.timing.memory, feed.frame_period)
        return tracks

    def finish(self) -> list[Track]:
        return self._analysis().finish(self._frames) if len(self._frames) else []

    def _analysis(self) -> LiveAnalysis:
        if self._live is None:
            self._live = LiveAnalysis(self.model, self.min_score, self._frames.info.fps)
            self.delay = self._live.timing.delay
        return self._live


class _Labels(_Run):
    """A classifier labels each few seconds by themselves. A label lasts for as long as it keeps being given."""

    def __init__(self, model: ModelCore, min_score: float, region: Region | None) -> None:
        super().__init__(model, min_score, region)
        self._clip: PushedVideo | None = None
        self._start = 0.0
        self._open: dict[int, Track] = {}

    @staticmethod
    def delay_of(model: ModelCore, fps: float) -> float:
        return min(_CLASSIFIED_SECONDS, model.latency or math.inf)

    def push(self, frame: Frame, time: float) -> list[Track]:
        tracks = self._classify(self._clip, time) if self._clip and time - self._start >= 0.95 * self.delay else []
        if self._clip is None:
            self._clip, self._start = PushedVideo(self.model, self.region), time
        self._clip.push(frame, time)
        return tracks

    def finish(self) -> list[Track]:
        tracks = self._classify(self._clip, self._start + self._clip.seconds) if self._clip else []
        return tracks + [replace(track, has_ended=True) for track in self._open.values()]

    def _classify(self, clip: PushedVideo, end: float) -> list[Track]:
        start, self._clip = self._start, None
        if self._open and end - start < self.delay / 4:  # too little to go by
            return []
        found = clip.finish().found
        found = found[found.score >= self.min_score][: self.model.task.most_shown(1)]
        scores = dict(zip(found.label.tolist(), found.score.tolist()))
        tracks = [replace(self._open.pop(label), has_ended=True) for label in list(self._open) if label not in scores]
        for label, score in scores.items():
            if label not in self._open:
                tracks.append(Track(label, score, start, end, end))
            earlier = self._open.get(label) or tracks[-1]
            self._open[label] = replace(earlier, score=max(earlier.score, score), end=end)
        return tracks
