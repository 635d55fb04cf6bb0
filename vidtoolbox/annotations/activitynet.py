"""ActivityNet's JSON (Caba Heilbron, Escorcia, Ghanem and Niebles, 2015), which many other sets copy."""

import re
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


@FORMATS.register_module()
class ActivityNet(AnnotationFormat):
    """A JSON `database` of videos, each with a `subset` and `annotations` of `label` and `segment`."""

    layout = "activity_net.v1-3.min.json, with the videos, named by their ids, beside or below it"
    source = "http://activity-net.org/download.html"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return locate(path, "activity_net*.json") is not None
        return re.match(r'\s*\{(?s:.*)"(database|taxonomy)"\s*:', beginning(path)) is not None

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        path = require_file(path, "activity_net*.json")
        with parsing(path, "top level", "a `database` of videos"):
            entries = read_json(path)["database"].items()
        records = []
        for name, entry in entries:
            with parsing(path, f"video {name}", "a `subset`, and `annotations` with a `label` and a `segment`"):
                subset = subset_named(entry["subset"]) if entry.get("subset") else None
                if entry.get("subset") and subset is None:
                    raise ValueError(f"the subset {entry['subset']!r} is not training, validation or testing")
                actions = tuple(self._action(item) for item in entry["annotations"])
            records.append(VideoRecord(name, videos.find(name), subset, actions=actions))
        notes = []
        withheld = [record for record in records if record.subset == "test"]
        if withheld and not any(record.actions for record in withheld):
            records = [record for record in records if record.subset != "test"]
            notes = [f"The {len(withheld)} testing videos have no published labels, and are left out."]
        return Annotations(records, notes=notes, published=True)

    @staticmethod
    def _action(item: dict) -> Action:
        start, end = item["segment"]
        return Action(item["label"].strip(), finite(start), finite(end))
