"""What the report says of a model on labelled videos."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidtoolbox.errors import VideoError
from vidtoolbox.evaluation import Comparison
from vidtoolbox.evaluation.error_analysis import BACKGROUND, DUPLICATE, KINDS, ErrorAnalysis
from vidtoolbox.report.page import bars, video_entry
from vidtoolbox.structures import VideoRecord, VideoResult
from vidtoolbox.video import open_video

_WORST = 12

Mistake = tuple[int, float, float, str, str]
"""The video's number, a start and an end, the kind of mistake, and a caption."""


def describe_results(
    records: Sequence[VideoRecord],
    class_names: Sequence[str],
    results: Sequence[VideoResult | None],
    metrics: dict[str, Any],
    min_score: float,
    page: Path,
) -> dict[str, Any]:
    videos = [video_entry(record.name, record.path, page, result) for record, result in zip(records, results)]
    for entry, result in zip(videos, results):
        entry["failed"] = result is None
    data = {"metrics": metrics, "videos": videos}
    if records[0].label is not None:
        mistakes = _classification(records, results, videos)
    else:
        comparison = Comparison.of_results(records, class_names, results)
        analysis = ErrorAnalysis(comparison, metrics.get("protocol", "activitynet"), min_score=min_score)
        mistakes = _detection(analysis, videos)
        data |= {"errors": analysis.breakdown(), "curves": analysis.precision_recall(), "min_score": min_score}  # type: ignore[dict-item]
    worst = [
        {
            "video": video,
            "start": start,
            "kind": kind,
            "caption": caption,
            "picture": _strip(records[video].path, start, end),
        }
        for video, start, end, kind, caption in mistakes
    ]
    return {**data, "worst": worst}


def _classification(
    records: Sequence[VideoRecord], results: Sequence[VideoResult | None], videos: list[dict[str, Any]]
) -> list[Mistake]:
    wrong = []
    for number, (record, result, entry) in enumerate(zip(records, results, videos)):
        best = result.predictions()[:1] if result else []
        is_right = bool(best) and best[0].label == record.label
        entry["truth"] = bars([(str(record.label), 0, entry["duration"], None, "")])
        entry["found"] = bars((f.label, f.start, f.end, f.score, "hit" if is_right else "wrong label") for f in best)
        entry["mistakes"] = int(not is_right)
        for found in best if not is_right else ():
            caption = f"{record.label} taken for {found.label} ({found.score:.2f})"
            wrong.append((-found.score, (number, found.start, found.end, "wrong label", caption)))
    return [mistake for _, mistake in sorted(wrong)[:_WORST]]


def _detection(analysis: ErrorAnalysis, videos: list[dict[str, Any]]) -> list[Mistake]:
    names, truth = analysis.comparison.class_names, analysis.comparison.truth
    for entry in videos:
        entry |= {"truth": [], "found": [], "mistakes": 0}
    missed, false = [], []
    for video, label, span, is_missed in zip(
        truth.fields["video"].tolist(), truth.label, truth.segment.tolist(), analysis.missed
    ):
        videos[video]["truth"] += bars([(names[label], span[0], span[1], None, "missed" if is_missed else "")])
        if is_missed:
            videos[video]["mistakes"] += 1
            missed.append((video, span[0], span[1], "missed", f"{names[label]} was not found"))
    shown = analysis.found[analysis.found.fields["shown"]]
    for video, label, span, score, kind in zip(
        *(shown.fields[name].tolist() for name in ("video", "label", "segment", "score", "kind"))
    ):
        videos[video]["found"] += bars([(names[label], span[0], span[1], score, KINDS[kind])])
        if DUPLICATE <= kind <= BACKGROUND:
            videos[video]["mistakes"] += 1
            false.append((video, span[0], span[1], KINDS[kind], f"{names[label]} ({score:.2f})"))
    longest = sorted(missed, key=lambda mistake: mistake[1] - mistake[2])[: max(_WORST // 3, _WORST - len(false))]
    return false[: _WORST - len(longest)] + longest


def _strip(path: Path, start: float, end: float) -> str | None:
    """Three frames of a span side by side, as a data URL."""
    try:
        with open_video(path) as video:
            frames = video.read(video.info.frames_at(start + (end - start) * np.array([0.15, 0.5, 0.85])), resize=90)
    except VideoError:
        return None
    encoded = cv2.imencode(".jpg", np.hstack(list(frames))[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
