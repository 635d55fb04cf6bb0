"""Gathering rows, in any order, into one record for each video."""

from dataclasses import dataclass, field
from pathlib import Path

from vidtoolbox.annotations.finder import FrameClock, VideoFinder
from vidtoolbox.errors import DataError
from vidtoolbox.structures import Action, VideoRecord


@dataclass
class _Video:
    name: str
    path: Path
    subsets: dict[str, str] = field(default_factory=dict)  # where each was first stated
    label: str | None = None
    actions: list[Action] = field(default_factory=list)


class RecordCollector:
    """Two spellings of one file's name are one video."""

    def __init__(self, source: Path, videos: VideoFinder) -> None:
        self._source, self._finder = source, videos
        self._by_name: dict[str, _Video] = {}
        self._by_path: dict[Path, _Video] = {}

    def add_video(self, name: str, where: str = "", subset: str | None = None) -> None:
        video = self._video(name)
        if subset is not None:
            video.subsets.setdefault(subset, where)

    def add_action(self, name: str, action: Action) -> None:
        self._video(name).actions.append(action)

    def set_label(self, name: str, label: str, where: str) -> None:
        video = self._video(name)
        if video.label not in (None, label):
            raise DataError(
                f"{self._source}, {where}: {name} is labelled both {video.label!r} and {label!r}. A video has one "
                "label; for several actions in one video, give their start and end."
            )
        video.label = label

    def clock(self, name: str, nominal_fps: float | None = None) -> FrameClock:
        return self._finder.clock(self._video(name).path, nominal_fps)

    def records(self) -> list[VideoRecord]:
        """A video that was put in two subsets gives a record in each, which the checks then report."""
        return [
            VideoRecord(video.name, video.path, subset, video.label, tuple(video.actions))
            for video in self._by_path.values()
            for subset in list[str | None](video.subsets) or [None]
        ]

    def _video(self, name: str) -> _Video:
        if name not in self._by_name:
            path, root = self._finder.find(name), self._finder.root
            # Named after the file, so that the spelling in the annotations changes nothing.
            shown = path.relative_to(root).as_posix() if root and path.is_relative_to(root) else name
            self._by_name[name] = self._by_path.setdefault(path, _Video(shown, path))
        return self._by_name[name]
