"""ELAN's .eaf files and tab-delimited exports."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vidtoolbox.annotations.base import AnnotationFormat, beginning, files_in
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.tools.elan.document import Annotation, Document
from vidtoolbox.annotations.tools.elan.eaf import read_eaf
from vidtoolbox.annotations.tools.elan.text_export import is_text_export, read_text_export
from vidtoolbox.errors import DataError, require_choice, some, suggest
from vidtoolbox.regions import with_region
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations

INSTANT_TIER = "instants"
"""ELAN's annotations need a length. Those in a tier whose name starts like this are instants, at their starts."""

_TIERS_AS_CLASSES = """To make each tier a class: --format 'dict(type=ELAN, label_from="tier")'."""


@FORMATS.register_module()
class ELAN(AnnotationFormat):
    """An .eaf file or tab-delimited export, or a folder of them. `tiers` chooses the tiers; by default all are read.

    `label_from` makes a label of an annotation's "text", of the name of its "tier", or of "both".
    """

    layout = "ELAN's .eaf files, with their videos beside or below them"
    general = True

    def __init__(self, tiers: Sequence[str] | str | None = None, label_from: str = "text") -> None:
        require_choice("label_from", label_from, ("text", "tier", "both"))
        self.tiers = [tiers] if isinstance(tiers, str) else tiers
        self.label_from = label_from

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return bool(_files(path)) if path.is_dir() else path.suffix.lower() == ".eaf" or is_text_export(path)

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        documents = [document for file in _files(path) for document in _documents(file)]
        tiers = {annotation.tier for document in documents for annotation in document.annotations}
        for tier in self.tiers or ():
            if tier not in tiers:
                raise DataError(f"{path} has no annotations in a tier {tier!r}. {suggest(tier, tiers)}")
        collector = RecordCollector(path, videos)
        left_out: Counter[str] = Counter()
        used: dict[str, list[tuple[str, Action]]] = {}  # by tier
        for document in documents:
            name, origin = document.video(videos.on_disk)
            name = with_region(name, document.region)
            collector.add_video(name)
            for annotation in document.annotations:
                if self.tiers is not None and annotation.tier not in self.tiers:
                    continue
                label = self._label(annotation)
                if not label or annotation.span is None:
                    left_out["have no text" if not label else "have no times of their own"] += 1
                    continue
                start, end = (round(time + origin, 6) for time in annotation.span)
                action = Action(
                    label, start, start if annotation.tier.startswith(INSTANT_TIER) else end, annotation.where
                )
                collector.add_action(name, action)
                used.setdefault(annotation.tier, []).append((name, action))
        notes = [f"{count} annotations {fault}, and are left out." for fault, count in left_out.items()]
        if cameras := [link.path.name for document in documents for link in document.video_links[1:]]:
            notes.append(f"Only the first linked video is labelled. The others are left out: {some(cameras)}.")
        if self.label_from == "text":
            notes += self._review_tiers(path, used, has_empty_texts="have no text" in left_out)
        return Annotations(collector.records(), notes=notes)

    def _label(self, annotation: Annotation) -> str:
        if self.label_from == "both":
            return f"{annotation.tier} {annotation.text}".strip()
        return annotation.tier if self.label_from == "tier" else annotation.text

    def _review_tiers(self, path: Path, used: dict[str, list[tuple[str, Action]]], has_empty_texts: bool) -> list[str]:
        """Many people name the class by the tier, and leave the text empty or the same throughout."""
        if has_empty_texts and not used:
            raise DataError(f"{path}: no annotation has both a text and times. {_TIERS_AS_CLASSES}")
        if len(used) < 2 or self.tiers is not None:
            return []
        choices = f"{_TIERS_AS_CLASSES} To read only some: --format 'dict(type=ELAN, tiers=[...])'."
        tiers_of = Counter(segment for segments in used.values() for segment in set(segments))
        labels = {action.label for _, action in tiers_of}
        if len(labels) == 1 and max(tiers_of.values()) > 1:
            raise DataError(f"{path}: the tiers {some(used, 10)} all say {labels.pop()!r}, even at once. {choices}")
        return [f"Labels come from the texts in the tiers {some(used, 10)}. {choices}"]


def _files(path: Path) -> list[Path]:
    """In a folder, an export is read only where the .eaf that it came from is not there."""
    if path.is_file():
        return [path]
    originals = files_in(path, [".eaf"], depth=1)
    if originals:
        names = {file.stem for file in originals}
        exports = [file for file in files_in(path, [".txt"], depth=1) if file.stem not in names]
    else:
        exports = files_in(path, [".txt"])
    return originals + [file for file in exports if is_text_export(file)]


def _documents(file: Path) -> list[Document]:
    if file.suffix.lower() == ".eaf" or beginning(file).lstrip().startswith("<"):
        return [read_eaf(file)]
    return read_text_export(file)
