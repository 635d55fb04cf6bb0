"""Opening whatever `watch` was given, as an FFmpeg container."""

import re
import sys
import threading
import time
from pathlib import Path
from typing import Any

import av

from vidtoolbox.errors import VideoError
from vidtoolbox.video.container import ANY_TAGS, LOCAL_FORMATS, open_container

STALL_SECONDS = 5.0  # for which a stream may stay silent
GROWING_SECONDS = 10.0  # for which a file may stay as it is

_NETWORK = re.compile(r"(rtsps?|rtmps?|https?|tcp|udp|srt)://", re.IGNORECASE)
_CAMERA = re.compile(r"camera:(.+)|(\d+)|(/dev/video\d+)")


def is_network(address: str) -> bool:
    return _NETWORK.match(address) is not None


def is_camera(address: str) -> bool:
    return _CAMERA.fullmatch(address) is not None and not Path(address).is_file()


def is_finished_file(address: str) -> bool:
    """A file that has changed in the last seconds may still grow, unless its header says that it is complete."""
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
    with container:
        is_matroska = container.format.name.startswith("matroska")
        return bool(container.duration if is_matroska else stream.frames)


def connect(address: str, stop: threading.Event) -> Any:
    """Playlists are refused, since they would lead to addresses that the user did not give."""
    options = {"format_whitelist": f"{LOCAL_FORMATS},rtsp", "analyzeduration": "1000000"}
    if is_network(address):
        options["rtsp_transport"] = "tcp"
        return av.open(address, options=options, timeout=(2 * STALL_SECONDS, STALL_SECONDS), **ANY_TAGS)
    if is_camera(address):
        return _camera(next(filter(None, _CAMERA.fullmatch(address).groups())))  # type: ignore[union-attr]
    options |= {"format_whitelist": LOCAL_FORMATS, "protocol_whitelist": "pipe,file"}
    if address == "-" or Path(address).is_fifo():
        return av.open("pipe:0" if address == "-" else f"file:{address}", options=options, **ANY_TAGS)
    return av.open(_GrowingFile(Path(address).expanduser(), stop), options=options, **ANY_TAGS)


def _camera(name: str) -> Any:
    if sys.platform == "darwin":
        return av.open(name, format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return av.open(f"video={name}", format="dshow")
    return av.open(f"/dev/video{name}" if name.isdecimal() else name, format="v4l2")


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
