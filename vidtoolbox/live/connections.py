"""Opening whatever `watch` was given, as an FFmpeg container."""

import os
import queue
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from vidtoolbox.errors import VideoError
from vidtoolbox.video.container import LOCAL_FORMATS, open_container

STALL_SECONDS = 5.0  # for which a stream may stay silent
GROWING_SECONDS = 10.0  # for which a file may stay as it is

_NETWORK = re.compile(r"(rtsps?|rtmps?|https?|tcp|udp|srt)://", re.IGNORECASE)
_CAMERA = re.compile(r"camera:(.+)|(\d+)|(/dev/video\d+)")


def is_network(address: str) -> bool:
    return _NETWORK.match(address) is not None


def is_camera(address: str) -> bool:
    return _CAMERA.fullmatch(address) is not None and not Path(address).is_file()


def is_finished_file(address: str) -> bool:
    """A file that has changed in the last seconds may still grow, unless it holds all that its header states."""
    if address == "-" or is_network(address) or is_camera(address):
        return False
    path = Path(address).expanduser()
    if not path.is_file():
        return not path.is_fifo()
    if time.time() - path.stat().st_mtime > GROWING_SECONDS:
        return True
    try:
        container, stream = open_container(path)
    except VideoError:
        return False
    with container, suppress(av.FFmpegError):
        if stream.frames:
            return sum(packet.size > 0 for packet in container.demux(stream)) >= stream.frames
        if container.format.name.startswith("matroska") and container.duration:
            last = max((packet.pts * packet.time_base for packet in container.demux() if packet.pts), default=0)
            return last > container.duration / av.time_base - 0.25
    return False


def connect(address: str, stop: threading.Event) -> Any:
    """Playlists are refused, since they would lead to addresses that the user did not give."""
    options = {"format_whitelist": f"{LOCAL_FORMATS},rtsp", "analyzeduration": "1000000"}
    if is_network(address):
        if re.search(r"\.(m3u8?|mpd)($|\?)", address):
            raise VideoError(f"{address} is a playlist, which leads to other addresses. Give the stream's own.")
        options["rtsp_transport"] = "tcp"
        return av.open(address, options=options, timeout=(2 * STALL_SECONDS, STALL_SECONDS))
    if is_camera(address):
        return _camera(next(filter(None, _CAMERA.fullmatch(address).groups())))  # type: ignore[union-attr]
    options |= {"format_whitelist": LOCAL_FORMATS, "protocol_whitelist": "file"}
    if address == "-" or Path(address).is_fifo():
        return av.open(_Pipe(address, stop), options=options)
    return av.open(_GrowingFile(Path(address).expanduser(), stop), options=options)


def _camera(name: str) -> Any:
    if sys.platform == "darwin":
        return av.open(name, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(f"video={name}", format="dshow")
    return av.open(f"/dev/video{name}" if name.isdecimal() else name, format="v4l2")


class _Pipe:
    """Read in a thread, since FFmpeg's own read of a silent pipe cannot be stopped."""

    def __init__(self, address: str, stop: threading.Event) -> None:
        self._chunks, self._stop, self._rest = queue.Queue[bytes](16), stop, b""
        self._has_ended = False
        threading.Thread(target=self._fill, args=[address], daemon=True).start()

    def _fill(self, address: str) -> None:
        with suppress(OSError), open(os.dup(0) if address == "-" else address, "rb", buffering=0) as pipe:  # noqa: PTH123
            while chunk := pipe.read(1 << 16):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def read(self, size: int) -> bytes:
        while not (self._rest or self._has_ended or self._stop.is_set()):
            with suppress(queue.Empty):
                self._rest = self._chunks.get(timeout=0.1)
                self._has_ended = not self._rest
        content, self._rest = self._rest[:size], self._rest[size:]
        return content


class _GrowingFile:
    """At its end, a read waits for more for as long as the file keeps changing."""

    def __init__(self, path: Path, stop: threading.Event) -> None:
        self._path, self._stop, self._place, self._grown_at = path, stop, 0, time.monotonic()

    def read(self, size: int) -> bytes:
        while True:
            with self._path.open("rb") as file:
                file.seek(self._place)
                content = file.read(size)
            if content:
                self._place, self._grown_at = self._place + len(content), time.monotonic()
                return content
            if time.monotonic() - self._grown_at > GROWING_SECONDS or self._stop.wait(0.1):
                return b""
