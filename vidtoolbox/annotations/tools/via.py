"""The VGG Image Annotator, version 3."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from vidtoolbox.annotations.base import AnnotationFormat, beginning, finite, parsing, read_json, read_text
from vidtoolbox.annotations.cells import has_header, read_table
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.unknown import ALL_TIME
from vidtoolbox.errors import DataError, some, suggest
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations

Region = tuple[str, str, list[float] | None, dict[str, list[str]]]
"""Where it is in the file, its video, its times (None for a shape in the picture), and its values by attribute name."""

_COLUMNS = {
    "files": ["filelist"],
    "metadata": ["metadata"],
    "start": ["temporalsegmentstart"],
    "end": ["temporalsegmentend"],
    "times": ["temporalcoordinates"],
    "shape": ["spatialcoordinates"],
}
_REQUIRED = ("files", "metadata")
# Most projects do not state their version, but only VIA 3 has these other keys.
_PROJECT_KEY = re.compile(r'"data_format_version"\s*:\s*"3|"(vid_list|fid_list)"\s*:\s*\[|"anchor_id"\s*:\s*"FILE')


@FORMATS.register_module()
class VIA3(AnnotationFormat):
    """A project's JSON or either of its CSV exports. `attribute` holds the label, where segments have several."""

    layout = "a VIA 3 project or CSV export"

    def __init__(self, attribute: str | None = None) -> None:
        self.attribute = attribute

    @classmethod
    def recognises(cls, path: Path) -> bool:
        text = beginning(path).lstrip()
        is_project = text.startswith("{") and _PROJECT_KEY.search(text) is not None
        return is_project or has_header(path, _COLUMNS, _REQUIRED)

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        is_json = beginning(path).lstrip().startswith("{")
        names, regions = _from_project(path) if is_json else ([], list(_from_csv(path)))
        spanning = [region for region in regions if len(region[2] or ()) == 2]
        # Beside segments, single frames usually carry attributes of another kind, such as the objects in view.
        of_segments = {name for *_, values in spanning for name, value in values.items() if value}
        single = [
            r for r in regions if len(r[2] or ()) == 1 and (not spanning or of_segments >= {n for n in r[3] if r[3][n]})
        ]
        segments = spanning + single or [region for region in regions if region[2] == []]  # or else whole videos
        used = list(dict.fromkeys(name for *_, values in segments for name, value in values.items() if value))
        if self.attribute is not None and self.attribute not in used:
            raise DataError(f"{path}: no segment has the attribute {self.attribute!r}. {suggest(self.attribute, used)}")
        if self.attribute is None and any(sum(map(bool, values.values())) > 1 for *_, values in segments):
            raise DataError(
                f"{path}: segments have several attributes ({some(used)}). Say which is the label: "
                f"--format 'dict(type=VIA3, attribute=\"{used[0]}\")'."
            )
        collector, count = RecordCollector(path, videos), 0
        for name in (*names, *(region[1] for region in regions)):
            collector.add_video(_file_name(name))
        for where, name, times, values in segments:
            labels = values.get(self.attribute, []) if self.attribute else next(filter(None, values.values()), [])
            count += bool(labels)
            for label in labels:
                if times:
                    collector.add_action(_file_name(name), Action(label, times[0], times[-1], where))
                else:
                    collector.set_label(_file_name(name), label)
        records, notes = collector.records(), []
        if any(record.is_labelled_whole for record in records):
            records = [r if r.is_labelled_whole else replace(r, unknown=(ALL_TIME,)) for r in records]
        if count < len(regions):
            notes.append(
                f"{len(regions) - count} regions are shapes, are of another kind, or have no label, and are left out."
            )
        numbers = sorted({label for record in records for label in record.labels if re.fullmatch(r"[\d,]+", label)})
        if numbers and not is_json and not has_header(path, _COLUMNS, ["times"]):
            notes.append(
                f"The labels {some(numbers)} may be option ids: for a dropdown, this CSV of VIA holds the id and not "
                "the text. Read the saved project (JSON) to get the texts."
            )
        return Annotations(records, notes=notes)


def _file_name(name: str) -> str:
    return unquote(name.rpartition("/")[2]) if "://" in name else name


def _named(values: dict[str, Any], attributes: dict[str, Any]) -> dict[str, list[str]]:
    """Attributes by name, and choices by their text in place of their ids."""
    named = {}
    for key, value in values.items():
        options = attributes[key].get("options") or {}
        texts = [options.get(choice, choice) for choice in str(value).split(",")] if options else [str(value)]
        named[attributes[key]["aname"]] = [text.strip() for text in texts if text.strip()]
    return named


def _from_project(path: Path) -> tuple[list[str], list[Region]]:
    project = read_json(path)
    with parsing(path, "its regions", "what VIA 3 writes"):
        files, views = project["file"], project["view"]
        video_of = {key: str(files[str(view["fid_list"][0])]["fname"]) for key, view in views.items()}
        return list(video_of.values()), [
            (
                f"region {key}",
                video_of[str(region["vid"])],
                None if region.get("xy") and len(region["z"]) < 2 else list(map(finite, region["z"])),
                _named(region["av"], project["attribute"]),
            )
            for key, region in project["metadata"].items()
        ]


def _from_csv(path: Path) -> Iterator[Region]:
    stated = re.search(r"^# ATTRIBUTE = (.*?)[,\s]*$", read_text(path), re.MULTILINE)
    for where, cells in read_table(path, _COLUMNS, _REQUIRED):
        with parsing(path, where, "times in seconds, and JSON under file_list and metadata"):
            values = json.loads(cells["metadata"])
            if "times" in cells:  # the full export, which has ids in the place of names
                if stated is None:
                    raise ValueError("the line `# ATTRIBUTE = ...` is missing")
                times, values = json.loads(cells["times"]), _named(values, json.loads(stated[1]))
            else:
                times = [cell.replace(",", ".") for cell in (cells["start"], cells["end"]) if cell]
                values = {key: [text] for key, value in values.items() if (text := str(value).strip())}
            is_shape = cells.get("shape", "").strip("[] ") and len(times) < 2
            region = where, str(json.loads(cells["files"])[0]), None if is_shape else list(map(finite, times)), values
        yield region
