"""MMAction2's lists of `path label`."""

import re
from pathlib import Path

from vidtoolbox.annotations.base import AnnotationFormat, beginning, numbered_lines, parsing, subset_named
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.errors import DataError, some
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Annotations
from vidtoolbox.video.discovery import VIDEO_SUFFIXES

_LINE = re.compile(r"(.*\S)\s+(\d+)")
_LABELS_WITH_COMMAS = re.compile(r"(.*?[^\s,])\s+(\d+(?:, ?\d+)+)")


def read_class_list(path: Path) -> dict[int, str]:
    """Class names by number, from lines of `id name`, or of names alone counted from 0."""
    lines = [line for _, line in numbered_lines(path)]
    numbered = [match for line in lines if (match := re.fullmatch(r"(\d+)\s+(.+)", line))]
    names = {int(match[1]): match[2] for match in numbered} if len(numbered) == len(lines) else dict(enumerate(lines))
    if not names or len(set(names.values())) < len(lines):
        raise DataError(f"{path} must list each class once, as `name` or `id name`, one on each line.")
    return names


def _subset_in_name(path: Path) -> str | None:
    return next(filter(None, map(subset_named, re.split(r"[\W\d_]+|list", path.stem))), None)


@FORMATS.register_module()
class VideoList(AnnotationFormat):
    """MMAction2's lines of a path and one or more class numbers. `classes` is a file of the classes' names.

    A train list brings its val and test lists along.
    """

    layout = "a text file with a video's path and its class number on each line"
    general = True

    def __init__(self, classes: str | None = None) -> None:
        self.classes = classes

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return any(cls.recognises(file) for file in path.glob("*train*.txt") if file.is_file())
        first_line = beginning(path).strip().partition("\n")[0].strip()
        suffix = path.suffix.lower()
        if suffix == ".txt" and _LABELS_WITH_COMMAS.fullmatch(first_line):
            return True
        return suffix in (".txt", ".csv", ".list", "") and _LINE.fullmatch(first_line) is not None

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        entries = []
        for subset, file in self._lists(path).items():
            lines = []
            for where, line in numbered_lines(file):
                if listed := _LABELS_WITH_COMMAS.fullmatch(line):
                    lines.append((listed[1], list(map(int, listed[2].split(",")))))
                    continue
                with parsing(file, where, "a path and a class number"):
                    text, label = line.rsplit(maxsplit=1)
                    lines.append((text, [int(label)]))
            all_have_counts = all(_LINE.fullmatch(text) for text, _ in lines)
            for text, last in lines:
                video, earlier = _video_named(text, all_have_counts, videos.on_disk)
                entries += [(file.name, subset, video, number) for number in (*earlier, *last)]
        numbers = sorted({number for *_, number in entries})
        names = read_class_list(Path(self.classes)) if self.classes else _folder_names(entries)
        if unnamed := [number for number in numbers if number not in names]:
            raise DataError(f"{self.classes} names no class {some(unnamed)}, which {path} uses.")
        collector = RecordCollector(path, videos)
        for where, subset, video, number in entries:
            collector.add_video(video, where, subset)
            collector.set_label(video, names[number])
        return Annotations(collector.records(), [names[number] for number in sorted(names)])

    @staticmethod
    def _lists(path: Path) -> dict[str | None, Path]:
        if path.is_dir():
            candidates = sorted(path.glob("*train*.txt"))
            if len(candidates) != 1:
                raise DataError(f"{path} holds {len(candidates)} training lists. Name the one that you mean.")
            path = candidates[0]
        if _subset_in_name(path) != "train":
            return {None: path}
        others = (path.with_name(re.sub("train(ing)?", word, path.name)) for word in ("val", "validation", "test"))
        lists: dict[str | None, Path] = {_subset_in_name(file): file for file in (path, *others) if file.is_file()}
        return lists


def _video_named(text: str, all_have_counts: bool, videos: VideoFinder) -> tuple[str, list[int]]:
    """The video in what precedes a line's last number, and any further labels that stand there.

    A number after a folder of frames is its length, and a name may end in a number of its own.
    """
    name, numbers = text, list[int]()
    while not videos.find(name).exists() and (counted := _LINE.fullmatch(name)):
        name, numbers = counted[1], [int(counted[2]), *numbers]
    found = videos.find(name)
    if Path(name).suffix.lower() in VIDEO_SUFFIXES and not found.is_dir():
        return name, numbers
    # A list of frame folders also serves for the videos that the frames came from.
    starts_with_count = found.is_dir() or all_have_counts or not found.exists()
    return name, numbers[1:] if starts_with_count else numbers


def _folder_names(entries: list[tuple[str, str | None, str, int]]) -> dict[int, str]:
    """The videos' folders where they match the numbers one to one, or else the numbers themselves."""
    pairs = {(number, Path(video.replace("\\", "/")).parent.name) for _, _, video, number in entries}
    names = dict(pairs)
    if len(names) == len(set(names.values()) - {""}) == len(pairs) > 1:
        return names
    return {number: str(number) for number in names}
