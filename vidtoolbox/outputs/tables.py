"""Predictions as JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import vidtoolbox
from vidtoolbox.annotations.cells import as_text_cell
from vidtoolbox.outputs.base import Labelled, Writer
from vidtoolbox.regions import file_of
from vidtoolbox.registry import WRITERS
from vidtoolbox.structures import Curve, Prediction


def as_plain_data(videos: Sequence[Labelled]) -> dict[str, Any]:
    def entry(found: Prediction, times: dict[str, float]) -> dict[str, Any]:
        place = {"segment": list(times.values())} if "end" in times else times
        return {"label": found.label, "score": found.score, **place}

    def rounded(curve: Curve) -> dict[str, Any]:
        return {"times": curve.times.round(3).tolist(), "values": curve.values.astype(float).round(4).tolist()}

    results = {video.name: [entry(found, video.times_of(found)) for found in video.predictions] for video in videos}
    further = {
        "regions": {video.name: list(video.region) for video in videos if video.region},
        "scores": {
            video.name: {"labels": list(video.result.class_names), **rounded(curve)}
            for video in videos
            if (curve := video.result.curves.get("class_scores"))
        },
    }
    return {
        "version": f"vidtoolbox {vidtoolbox.__version__}",
        "external_data": {},
        "results": results,
        "actionness": {video.name: rounded(curve) for video in videos if (curve := video.result.actionness)},
        **{name: by_video for name, by_video in further.items() if by_video},
    }


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would run is guarded."""
    text = io.StringIO()
    guarded = ([as_text_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(guarded)
    # Excel reads accents rightly only after a byte-order mark.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


@WRITERS.register_module(".json")
class JSONWriter(Writer):
    """ActivityNet's layout, with each video's curves beside it."""

    labels_per_video = None

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        return json.dumps(as_plain_data(videos)) + "\n"


@WRITERS.register_module(".csv")
class CSVWriter(Writer):
    """The plain table with a score column, ready to be corrected and trained on."""

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        columns, has_regions = [*videos[0].time_columns, "label", "score"], any(video.region for video in videos)
        rows: list[list[Any]] = [["video", *columns, *(["region"] if has_regions else [])]]
        for video in videos:
            own = [[*video.times_of(found).values(), found.label, f"{found.score:.7g}"] for found in video.predictions]
            region = [str(video.region or "")] if has_regions else []
            rows += [[file_of(video.name), *cells, *region] for cells in own or [[""] * len(columns)]]
        return csv_text(rows)
