"""Putting data into the page. Its script writes users' text as text, never as markup."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from vidtoolbox.regions import file_of
from vidtoolbox.runtime.links import link_from
from vidtoolbox.structures import VideoResult

_CURVE_POINTS = 300


def render_page(data: Mapping[str, Any]) -> str:
    def asset(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    head, _, tail = (
        asset("page.html")
        .replace("/*STYLE*/", asset("page.css"))
        .replace("/*SCRIPT*/", asset("page.js"))
        .partition("/*DATA*/")
    )
    return head + json.dumps(data, separators=(",", ":")).replace("<", "\\u003c") + tail


def video_entry(name: str, source: str | Path, page: Path, result: VideoResult | None) -> dict[str, Any]:
    """What the timeline needs of any video. It plays from where it lies, by a path relative to the page."""
    source = file_of(source)
    if isinstance(source, Path):
        source = quote(link_from(page.parent, source), safe="/:", errors="surrogateescape")
    entry: dict[str, Any] = {"name": name, "source": source, "duration": round(result.duration, 3) if result else 0}
    if result and (curve := result.actionness):
        count = min(len(curve.times), _CURVE_POINTS)
        slots = np.minimum((curve.times / result.duration * count).astype(int), count - 1)
        peaks = np.full(count, -1.0)
        np.maximum.at(peaks, slots, curve.values)
        filled = np.flatnonzero(peaks >= 0)
        entry["actionness"] = (np.interp(np.arange(count), filled, peaks[filled]) * 100).round().astype(int).tolist()
    return entry


def bars(rows: Iterable[tuple[str, float, float, float | None, str]]) -> list[list[Any]]:
    """Label, start, end, score and kind, rounded for the page."""
    return [
        [label, round(start, 2), round(end, 2), score and round(score, 3), kind]
        for label, start, end, score, kind in rows
    ]
