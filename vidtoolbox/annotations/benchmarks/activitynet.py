"""ActivityNet's JSON (Caba Heilbron, Escorcia, Ghanem and Niebles, 2015), which many other sets copy."""

import re
from dataclasses import replace
from pathlib import Path

from vidtoolbox.annotations.base import (
    AnnotationFormat,
    beginning,
    finite,
    locate,
    parsing,
    read_json,
    require_file,
    subset_named,
)
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations, VideoRecord

_NAMES = ("activity_net*.json", "thumos14.json")  # the second comes with the published THUMOS14 features


@FORMATS.register_module()
class ActivityNet(AnnotationFormat):
    """A JSON `database` of videos, each with a `subset` and `annotations` of `label` and `segment`."""

    layout = "activity_net.v1-3.min.json, with the videos, named by their ids, beside or below it"
    source = "http://activity-net.org/download.html"

    def __init__(self, train_on_validation: bool = False) -> None:
        self.train_on_validation = train_on_validation  # THUMOS14's convention

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return any(locate(path, name) for name in _NAMES)
        return re.match(r'\s*\{(?s:.*)"(database|taxonomy)"\s*:', beginning(path)) is not None

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        if videos.root == path.parent and path.parent.name == "annotations":
            videos = VideoFinder(path.parent.parent)
        path = locate(path, _NAMES[1]) or require_file(path, _NAMES[0])
        content = read_json(path)
        with parsing(path, "top level", "a `database` of videos"):
            entries = content["database"].items()
        records = []
        for name, entry in entries:
            with parsing(path, f"video {name}", "a `subset`, and `annotations` with a `label` and a `segment`"):
                subset = subset_named(entry["subset"]) if entry.get("subset") else None
                if entry.get("subset") and subset is None:
                    raise ValueError(f"the subset {entry['subset']!r} is not training, validation or testing")
                actions = tuple(self._action(item) for item in entry["annotations"])
            subset = "train" if subset == "val" and self.train_on_validation else subset
            records.append(VideoRecord(name, videos.find(name), subset, actions=actions))
        notes = []
        withheld = [record for record in records if record.subset == "test"]
        if withheld and not any(record.actions for record in withheld):
            records = [record for record in records if record.subset != "test"]
            notes = [f"The {len(withheld)} testing videos have no published labels, and are left out."]
        # The benchmark itself has a few empty segments, which its evaluator counts as segments.
        if all(action.start == action.end for record in records for action in record.actions):
            records = [replace(record, actions=(), instants=record.actions) for record in records]
        return Annotations(records, notes=notes, published=True)

    @staticmethod
    def _action(item: dict) -> Action:
        start, end = [item["time"]] * 2 if "time" in item and "segment" not in item else item["segment"]
        return Action(item["label"].strip(), finite(start), finite(end))
