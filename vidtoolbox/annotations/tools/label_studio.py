"""Label Studio's timeline labels."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from vidtoolbox.annotations.base import AnnotationFormat, beginning, finite, parsing, read_json, subset_named
from vidtoolbox.annotations.cells import has_header
from vidtoolbox.annotations.collect import RecordCollector
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.errors import DataError, require, some
from vidtoolbox.regions import Region, looks_like_region, with_region
from vidtoolbox.registry import FORMATS
from vidtoolbox.structures import Action, Annotations

_DEFAULT_FPS = 24  # Label Studio's, where a labelling configuration states none
_CSV_COLUMNS = {"annotation": ["annotationid"], "annotator": ["annotator"]}
_LEFT_OUT = {
    "unlabelled": "tasks are unlabelled or skipped, and are left out",
    "earlier": "tasks have several annotations; the ground-truth one or else the latest is used",
    "other": "regions are not timeline labels with a range of frames, and are left out",
}


@dataclass
class _Task:
    address: str
    subset: str | None
    region: Region | None
    is_labelled: bool = False
    actions: list[Action] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)  # labels of the whole video
    left_out: list[str] = field(default_factory=list)  # keys of _LEFT_OUT


@FORMATS.register_module()
class LabelStudio(AnnotationFormat):
    """A JSON or JSON-MIN export or webhook body, with timeline labels or with choices for whole videos.

    `fps` is the project's frame rate, if the file lacks it.
    """

    layout = "a JSON export of tasks with timeline labels"

    def __init__(self, fps: float | None = None) -> None:
        require(fps is None or fps > 0, f"fps must be positive, not {fps}.")
        self.fps = fps

    @classmethod
    def recognises(cls, path: Path) -> bool:
        text = beginning(path).lstrip()
        if text.startswith("[") and re.search(r'"(annotations|predictions)"\s*:\s*\[|"annotation_id"\s*:', text):
            return True
        return "timelinelabels" in text and (text.startswith(("[", "{")) or _is_table(path))

    def read(self, path: Path, videos: VideoFinder) -> Annotations:
        entries, config = _entries(path)
        # A file of pre-annotations alone is read as they stand; beside people's labels they are ignored.
        kind = "annotations" if any(entry.get("annotations") for entry in entries) else "predictions"
        collector, names = RecordCollector(path, videos), _VideoNames(videos)
        left: dict[str, list[str]] = defaultdict(list)
        tasks = {}
        for number, entry in enumerate(entries, 1):
            where = f"task {number}"
            with parsing(path, where, "`data` with a video, and results with `ranges` and `timelinelabels`"):
                tasks[where] = self._task(path, where, entry, kind, config)
        labels_whole_videos = any(t.choices for t in tasks.values()) and not any(t.actions for t in tasks.values())
        for where in tasks:
            task = tasks[where]
            name = with_region(names.behind(task.address), task.region)
            if labels_whole_videos and task.is_labelled and not task.choices:
                task.is_labelled, task.left_out = False, ["unlabelled"]
            for what in task.left_out + (["other"] if task.choices and not labels_whole_videos else []):
                left[what].append(name)
            if task.is_labelled:
                collector.add_video(name, where, task.subset)
            for action in task.actions:
                collector.add_action(name, action)
            for choice in task.choices if labels_whole_videos else ():
                collector.set_label(name, choice)
        records = collector.records()
        if left.get("other") and not any(record.labels for record in records):
            raise DataError(
                f"{path} holds labels, but none on the timeline, and no choices: boxes are not read. Label with "
                "<TimelineLabels> or <Choices>, and export as JSON."
            )
        notes = [f"{len(found)} {_LEFT_OUT[what]}: {some(dict.fromkeys(found))}." for what, found in left.items()]
        if kind == "predictions":
            notes.append("No task has an annotation, so the pre-annotations are read in their place.")
        return Annotations(records, notes=notes)

    def _task(self, path: Path, where: str, entry: dict[str, Any], kind: str, config: str) -> _Task:
        data = entry["data"]
        region = Region.parse(data["region"]) if looks_like_region(str(data.get("region"))) else None
        task = _Task(_address(data), subset_named(str(data.get("split", ""))), region)
        versions = [version for version in entry.get(kind) or [] if not version.get("was_cancelled")]
        if kind == "predictions":  # that a model found nothing does not say that nothing happens
            versions = [version for version in versions if version["result"]]
        if not versions:
            task.left_out.append("unlabelled")
            return task
        task.is_labelled = True
        if len(versions) > 1:
            task.left_out.append("earlier")
        version = max(versions, key=lambda v: (bool(v.get("ground_truth")), v.get("updated_at") or ""))
        values = [region.get("value") or {} for region in version["result"]]
        for value in values:
            if value.get("choices") and not value.get("ranges"):
                task.choices += [choice.strip() for choice in value["choices"]]
                continue
            if not (value.get("timelinelabels") and value.get("ranges")):
                task.left_out.append("other")
                continue
            fps = self._frame_rate(path, config, data, values)
            for span in value["ranges"]:  # frames count from 1, both ends included
                start, end = finite((finite(span["start"]) - 1) / fps), finite(finite(span["end"]) / fps)
                for label in value["timelinelabels"]:
                    task.actions.append(Action(label.strip(), start, end, where, span["start"] == span["end"]))
        return task

    def _frame_rate(self, path: Path, config: str, data: dict[str, Any], values: list[dict[str, Any]]) -> float:
        """Label Studio counts frames at the rate in the project's settings, which need not be the video's."""
        stated = re.search(r"""<Video\b[^>]*\bframerate\s*=\s*["']([^"']+)""", config, re.IGNORECASE)
        rate: Any = self.fps
        if rate is None and stated:
            rate = data[stated[1][1:]] if stated[1].startswith("$") else stated[1]
        elif rate is None and config:
            rate = _DEFAULT_FPS
        rate = rate or data.get("fps") or data.get("frame_rate")
        if rate is None:  # a box on the same video tells it
            boxes = (value for value in values if value.get("framesCount") and value.get("duration"))
            rate = next((finite(box["framesCount"]) / finite(box["duration"]) for box in boxes), None)
        if rate is None or finite(rate) <= 0:
            raise DataError(
                f"{path} counts frames, but does not hold the project's frame rate. Look for frameRate in its "
                f"labelling configuration ({_DEFAULT_FPS} if it is not there), and give it: "
                f"--format 'dict(type=LabelStudio, fps={_DEFAULT_FPS})'."
            )
        return finite(rate)


def _is_table(path: Path) -> bool:
    return has_header(path, _CSV_COLUMNS, _CSV_COLUMNS)


def _entries(path: Path) -> tuple[list[dict[str, Any]], str]:
    """The tasks as the full JSON export has them, and the labelling configuration if the file holds it."""
    if not beginning(path).lstrip().startswith(("[", "{")) and _is_table(path):
        raise DataError(f"{path} is Label Studio's CSV or TSV export, which is not read. Export the project as JSON.")
    content, config = read_json(path), ""
    with parsing(path, "top level", "a list of tasks, or a webhook body"):
        if isinstance(content, dict) and "annotation" in content:
            config = str(content.get("project", {}).get("label_config", ""))
            content = {**content["task"], "annotations": [content["annotation"]]}
        entries = [content] if isinstance(content, dict) else [dict(entry) for entry in content]
        if not any(isinstance(entry.get("data"), dict) for entry in entries):
            entries = _from_json_min(entries)
    return entries, config


def _from_json_min(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """JSON-MIN has a row for each annotation, in which the task's data and the regions' values lie side by side."""
    tasks: dict[Any, dict[str, Any]] = {}
    for number, row in enumerate(rows):
        lists = (cell for cell in row.values() if isinstance(cell, list))
        regions = [{"value": value} for values in lists for value in values if isinstance(value, dict)]
        task = tasks.setdefault((row.get("id", number), _address(row)), {"data": row, "annotations": []})
        if regions or row.get("annotation_id"):
            task["annotations"].append({**row, "result": regions})
    return list(tasks.values())


def _address(data: dict[str, Any]) -> str:
    address = data.get("video") or data.get("video_url")
    address = address or next(value for value in data.values() if isinstance(value, str) and "." in value[-5:])
    if "://" not in address and not address.startswith("/data/"):
        return address.strip()
    parts = urlsplit(address)
    return "/" + parse_qs(parts.query).get("d", [unquote(parts.path)])[0].lstrip("/")


class _VideoNames:
    """From the address of an upload, a local file or a bucket's object to the video's name here."""

    def __init__(self, videos: VideoFinder) -> None:
        self._videos = videos.on_disk

    def behind(self, address: str) -> str:
        if not address.startswith("/"):
            return address
        name = address.removeprefix("/")
        if name.startswith("data/upload/"):
            return self._uploaded(name.rpartition("/")[2])
        if os.path.isfile(address):  # noqa: PTH113 (never raises, whatever the name)
            return address
        found = self._videos.find(name, may_have_moved=True)
        return self._videos.name_of(found) if found.exists() else name

    def _uploaded(self, stored: str) -> str:
        """An upload gets a prefix of eight digits, has underscores for spaces, and loses most punctuation."""
        name = re.sub(r"^[0-9a-f]{8}-", "", stored)
        if self._videos.find(stored).exists():
            return stored
        originals = self._by_upload_name.get(name.casefold(), [])
        if len(originals) > 1:
            raise DataError(f"The upload {stored!r} could be {some(originals)}. Rename the right one to {stored}.")
        return originals[0] if originals else name

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for video in self._videos.all_videos:
            composed = unicodedata.normalize("NFC", video.name).strip().replace(" ", "_")
            names[re.sub(r"[^-\w.]", "", composed).casefold()].append(self._videos.name_of(video))
        return names
