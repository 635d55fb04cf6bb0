"""An ELAN document, whichever file it was read from, and the video that it is about."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.regions import Region
from vidtoolbox.structures import Span

_NOT_VIDEO_SUFFIXES = (".eaf", ".wav", ".mp3", ".m4a", ".aac", ".flac", ".aif", ".aiff", ".wma", ".ogg")


@dataclass(frozen=True)
class Annotation:
    tier: str
    text: str
    span: Span | None  # seconds, if it has times of its own
    where: str


@dataclass(frozen=True)
class Link:
    """A linked media file."""

    urls: tuple[str, ...]  # best first
    mime_type: str = ""
    origin: float = 0.0  # seconds into the file at which the annotations' clock starts

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.urls[0].replace("\\", "/"))

    @property
    def is_video(self) -> bool:
        """Documents also link to sound, and even to themselves."""
        return "audio" not in self.mime_type and self.path.suffix.lower() not in _NOT_VIDEO_SUFFIXES


@dataclass
class Document:
    file: Path
    name: str  # the video's too, where none is linked
    links: list[Link] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    region: Region | None = None

    @property
    def video_links(self) -> list[Link]:
        return [link for link in self.links if link.is_video]

    def video(self, videos: VideoFinder) -> tuple[str, float]:
        """The name of the first linked video, and its origin."""
        if not self.video_links:
            names = [self.name, *(link.path.stem for link in self.links)]
            return next((name for name in names if name and videos.find(name).exists()), self.name), 0.0
        link = self.video_links[0]
        # ELAN writes its URLs unencoded, but vidtoolbox 0.1.0 wrote %20 for a space.
        for decode in (str, unquote):
            for url in link.urls:
                if name := self._name_if_there(decode(url), videos):
                    return name, link.origin
            if videos.find(decode(link.path.name)).exists():
                return decode(link.path.name), link.origin
        return link.path.name, link.origin

    def _name_if_there(self, url: str, videos: VideoFinder) -> str | None:
        target = self.file.parent / url.removeprefix("file://").removeprefix("file:").replace("\\", "/")
        if videos.root is None or not os.path.exists(target):  # noqa: PTH110 (never raises, whatever the name)
            return None
        target, root = target.resolve(), videos.root.resolve()
        return target.relative_to(root).as_posix() if target.is_relative_to(root) else str(target)
