"""The frames of a live source, with the breaks between them."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from vidtoolbox.errors import VideoError
from vidtoolbox.live import connections
from vidtoolbox.registry import Settings
from vidtoolbox.video import open_video
from vidtoolbox.video.colours import to_rgb
from vidtoolbox.video.failures import reading
from vidtoolbox.video.index import Orientation
from vidtoolbox.video.pushed import Picture, Size

logger = logging.getLogger(__name__)

MOST_BEHIND_SECONDS = 5.0

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0  # before connecting again
_SKIPPED = "Frames were skipped, since this machine could not keep up."


class TimedFrame(NamedTuple):
    picture: Picture
    time: float  # from the source's first frame


class Break(NamedTuple):
    reason: str


class Backlog:
    """The seconds of video that have piled up while we worked. It asks no clock of the source's, which may drift."""

    def __init__(self, limit: float) -> None:
        self._limit, self.seconds, self.is_skipping = limit, 0.0, False

    def add(self, busy_seconds: float, video_seconds: float) -> None:
        self.seconds = max(self.seconds + busy_seconds - max(video_seconds, 0), 0)

    def skips(self, can_resume: bool = True) -> Iterator[Break]:
        """Decides whether the next frame `is_skipping`, and gives a break where that begins."""
        if self.is_skipping:
            self.is_skipping = self.seconds > 0 or not can_resume
        elif self.seconds > self._limit:
            self.is_skipping = True
            yield Break(_SKIPPED)


class LiveSource:
    """Ends when the source does, when `stop` is set, or after `patience` seconds without a connection.

    A finished file is read as quickly as it is taken, unless `in_real_time`. Nothing is skipped with `every_frame`.
    """

    def __init__(
        self,
        address: str,
        stop: threading.Event,
        reader: str | Settings = "pyav",
        in_real_time: bool = False,
        every_frame: bool = False,
        patience: float = math.inf,
    ) -> None:
        self.address, self._stop, self._reader, self._patience = address, stop, reader, patience
        self._in_real_time, self._limit = in_real_time, math.inf if every_frame else MOST_BEHIND_SECONDS
        self._colours = "guess" if isinstance(reader, str) else reader.get("untagged_colours", "guess")
        self._scalers: dict[Size, VideoReformatter] = defaultdict(VideoReformatter)
        self._last: tuple[float, float] | None = None  # the newest frame's time, and when it came
        self.has_given_up = False

    def __iter__(self) -> Iterator[TimedFrame | Break]:
        return self._of_file() if connections.is_finished_file(self.address) else self._reconnecting()

    def _of_file(self) -> Iterator[TimedFrame | Break]:
        with open_video(Path(self.address).expanduser(), self._reader) as video:
            backlog, started = Backlog(self._limit if self._in_real_time else math.inf), time.monotonic()
            for number in range(len(video)):
                start, end = video.info.edges[number : number + 2].tolist()
                while (
                    self._in_real_time and (early := started + start - time.monotonic()) > 0 and not self._stop.is_set()
                ):
                    time.sleep(min(early, 0.1))
                if self._stop.is_set():
                    return
                busy_from = time.monotonic()
                yield from backlog.skips()
                if not backlog.is_skipping:
                    scaled = partial(lambda index, size: video.read([index], size)[0], number)
                    yield TimedFrame(Picture(video.info.size_after(None), scaled), start)
                backlog.add(time.monotonic() - busy_from, end - start)

    def _reconnecting(self) -> Iterator[TimedFrame | Break]:
        """A source that never gave a frame is an error, since its address is more likely wrong than down."""
        may_return, wait = connections.is_network(self.address) or connections.is_camera(self.address), _FIRST_WAIT
        while not self._stop.is_set():
            before, reason = self._last, "The stream ended."
            try:
                with reading(self.address), connections.connect(self.address, self._stop) as container:
                    is_finite = bool(container.duration) and (container.size or 0) > 0
                    yield from self._of_connection(container, is_finite and may_return)
                if self._stop.is_set() or (self._last and (is_finite or not may_return)):
                    return
            except VideoError as error:
                if self._stop.is_set():
                    return
                if self._last is None and self.address == "-":
                    raise VideoError(f"Standard input must be MPEG-TS, Matroska or fragmented MP4. {error}") from error
                if self._last is None or not may_return:
                    raise
                reason = str(error)
            if self._last is None:
                raise VideoError(f"{self.address} gave no video frames.")
            if self._last is not before:
                wait = _FIRST_WAIT
                yield Break(reason)
            if time.monotonic() + wait - self._last[1] > self._patience:
                self.has_given_up = True
                return
            logger.warning("%s Trying again in %g s.", reason, wait)
            self._stop.wait(wait)
            wait = min(2 * wait, _LONGEST_WAIT)

    def _of_connection(self, container: Any, can_wait: bool) -> Iterator[TimedFrame | Break]:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise VideoError(f"{self.address} holds no video that FFmpeg can decode.")
        stream, backlog = container.streams.video[0], Backlog(math.inf if can_wait else self._limit)
        interval, aspect = 1 / float(stream.guessed_rate or 25), float(stream.sample_aspect_ratio or 1)
        has_no_clock = container.format.name == "mpjpeg"  # FFmpeg makes its times up
        origin, packet_time, frame_time = None, math.nan, 0.0
        for packet in container.demux(stream):
            if self._stop.is_set():
                return
            busy_from = time.monotonic()
            yield from backlog.skips(can_resume=packet.is_keyframe)
            frames: list[Any] = []
            with suppress(av.InvalidDataError):  # as before the first key frame
                frames = [] if backlog.is_skipping else packet.decode()
            if backlog.is_skipping:
                stream.codec_context.flush_buffers()
            for frame in frames:
                stated = frame_time + interval if frame.time is None else frame.time
                frame_time = busy_from if has_no_clock else stated
                if origin is None:  # after a break, the time goes on by our own clock
                    origin = frame_time - (self._last[0] + busy_from - self._last[1] if self._last else 0.0)
                self._last = frame_time - origin, busy_from
                yield TimedFrame(self._picture(frame, aspect), frame_time - origin)
            earlier, packet_time = packet_time, math.nan if packet.dts is None else float(packet.dts * stream.time_base)
            backlog.add(time.monotonic() - busy_from, packet_time - earlier if packet_time > earlier else interval)

    def _picture(self, frame: Any, aspect: float) -> Picture:
        orientation, stored = Orientation.of(frame), (frame.height, round(frame.width * aspect))

        def turned(size: Size) -> Size:
            return size[::-1] if orientation.transpose else size

        def scaled(size: Size) -> np.ndarray:
            return orientation.apply(to_rgb(frame, turned(size), self._scalers[size], self._colours))

        return Picture(turned(stored), scaled)
