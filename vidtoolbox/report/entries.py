"""What a page holds of its task, of each video and of each candidate."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import av
import numpy as np

from vidtoolbox.errors import VideoError, without_secrets
from vidtoolbox.regions import file_of, region_of
from vidtoolbox.runtime.links import link_from
from vidtoolbox.structures import VideoResult
from vidtoolbox.tasks import Task
from vidtoolbox.video.container import open_container

_CURVE_RATE, _LEAST_CURVE_POINTS = 2, 300
_MOST_CANDIDATES = 100_000
_BROWSERS_CONTAINERS = ("mov", "matroska", "ogg")


def video_entry(name: str, source: str | Path, page: Path, result: VideoResult | None) -> dict[str, Any]:
    """What the timeline and the player need. The video plays from where it lies, by a path relative to the page."""
    file, region = file_of(source), region_of(source)
    link = (
        quote(link_from(page.parent, file), safe="/:", errors="surrogateescape")
        if isinstance(file, Path)
        else without_secrets(file)
    )
    entry: dict[str, Any] = {"name": name, "file": file_of(name), "source": link, "region": region, "duration": 0}
    if result is None:
        return entry
    entry |= {"duration": round(result.duration, 6), **(_playback(file) if isinstance(file, Path) else {})}
    if curve := result.actionness:
        count = min(len(curve.times), max(round(_CURVE_RATE * result.duration), _LEAST_CURVE_POINTS))
        slots = np.minimum((curve.times / result.duration * count).astype(int), count - 1)
        peaks = np.full(count, -1.0)
        np.maximum.at(peaks, slots, curve.values)
        filled = np.flatnonzero(peaks >= 0)
        entry["actionness"] = (np.interp(np.arange(count), filled, peaks[filled]) * 100).round().astype(int).tolist()
    return entry


def _playback(file: Path) -> dict[str, Any]:
    """Its `codec`; an `obstacle` that no browser gets past; and when its clock and its pictures start, if late."""
    if file.is_dir() or file.suffix == ".npy":
        return {"obstacle": "is a folder of frames" if file.is_dir() else "holds features"}
    with suppress(VideoError):
        container, stream = open_container(file)
        with container:
            if not container.format.name.startswith(_BROWSERS_CONTAINERS):
                return {"obstacle": f"is in the format {container.format.long_name}"}
            starts = (container.start_time or 0) / av.time_base, float((stream.start_time or 0) * stream.time_base)
            late = {"late_start": starts, "file_seconds": _seconds_from_start(container)} if starts[1] > 0.02 else {}
            return {"codec": stream.codec_context.codec.long_name, **late}
    return {"codec": "its codec"}


def _seconds_from_start(container: Any) -> float:
    """Matroska states the time of its end, and other formats their length."""
    stated = container.duration or 0
    return (stated - (container.start_time or 0) * container.format.name.startswith("matroska")) / av.time_base


def candidate_row(label: str, start: float, end: float, score: float) -> list[Any]:
    """Its score is rounded down, so that the page shows it at just the thresholds at which `predict` does."""
    return [label, round(start, 6), round(end, 6), math.floor(score * 1e6 + 1e-6) / 1e6]


def lowest_score_kept(scores: Iterable[float], threshold: float) -> float:
    """A page holds all that reach the threshold, and of the rest as many as a browser copes with."""
    ranked = sorted(scores, reverse=True)
    return min(ranked[_MOST_CANDIDATES], threshold) if len(ranked) > _MOST_CANDIDATES else 0.0


def describe_task(task: Task, class_names: Sequence[str]) -> dict[str, Any]:
    return {
        "classes": list(class_names),
        "cases": task.cases,
        "has_threshold": task.has_threshold,
        "is_timed": bool(task.time_columns),
    }


def trained_on_sentence(seen: int, videos: int) -> str:
    if not seen:
        return "The model was not trained on any of these videos."
    return f"The model was trained on {seen} of these {videos} videos, so it does better here than it will on new ones."
