"""Opening a file with FFmpeg, and walking its video packets."""

import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av

from vidtoolbox.errors import VideoError
from vidtoolbox.video.base import MAX_FRAME_PIXELS, is_url
from vidtoolbox.video.failures import reading
from vidtoolbox.video.fragments import end_of_whole_fragments

TIMEOUT_SECONDS = 30.0  # for which a server may stay silent

# Playlists lead to other files or wait for more, and "tty" would draw a text file as video.
LOCAL_FORMATS = ",".join(av.formats_available - {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sdp", "tty"})


def file_version(path: str | Path) -> tuple[int, ...]:
    """Numbers that change when a video file does. Raises `VideoError` if there is no such file, or it is empty."""
    with reading(path):
        status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{path}: no such video file.")
    if status.st_size == 0:
        raise VideoError(f"{path}: the file is empty.")
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def open_container(path: str | Path, reorder_depth: int | None = None) -> tuple[Any, Any]:
    """The container and its main video stream. FFmpeg decodes frames to learn the `reorder_depth`, unless given."""
    options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    if reorder_depth is not None:
        options["skip_frame"] = "all"  # only while opening
    with reading(path):
        if is_url(path):
            options["rw_timeout"] = str(round(TIMEOUT_SECONDS * 1e6))
            container = av.open(str(path), options=options)
        else:
            container = _open_file(path, options)
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        container.close()
        raise VideoError(f"{path}: the file holds no video.")
    if streams[0].codec_context is None:
        container.close()
        raise VideoError(f"{path}: the video's codec is not one that FFmpeg can decode.")
    for stream in container.streams:
        if stream is not streams[0]:
            stream.discard = av.stream.Discard.all
    if reorder_depth is not None:
        streams[0].codec_context.reorder_depth = reorder_depth
    return container, streams[0]


def _open_file(path: str | Path, options: dict[str, str]) -> Any:
    # A name with a colon or percent sign stays a plain name.
    options = options | {"protocol_whitelist": "file", "format_whitelist": LOCAL_FORMATS, "pattern_type": "none"}
    try:
        return av.open(f"file:{path}", options=options)
    except (av.InvalidDataError, av.EOFError):
        end = end_of_whole_fragments(path)
        if not end:
            raise
    # The recorder is in the middle of a fragment's table, for which FFmpeg refuses the whole file.
    options |= {"protocol_whitelist": "file,subfile", "end": str(end)}
    return av.open(f"subfile:file:{path}", format="mp4", options=options)


def packets(container: Any, stream: Any) -> Iterator[Any]:
    return (packet for packet in container.demux(stream) if packet.size)


class PacketIdentity(NamedTuple):
    """What tells a key frame from the others after a seek."""

    size: int
    position: int | None  # in the file; of several frames in one MPEG packet, only the first has one
    time: int | None = None
    checksum: int | None = None

    def anywhere(self) -> "PacketIdentity":
        return self._replace(position=None)


def packet_identity(container: Any, packet: Any) -> PacketIdentity:
    # These store a time with each frame, so their bytes need no reading. An edit list may show a position twice.
    if container.format.name.startswith(("mov", "matroska", "asf")):
        return PacketIdentity(packet.size, packet.pos, time=packet.pts)
    # Elsewhere FFmpeg may count times on from where a seek lands. In a program stream that is the tail of a frame,
    # which takes the next frame's time and position, and leaves that frame with the time of the one after.
    return PacketIdentity(packet.size, packet.pos, checksum=zlib.crc32(packet))
