"""What the report says of a model on labelled videos."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from vidtoolbox.errors import VideoError, some
from vidtoolbox.evaluation import Comparison
from vidtoolbox.inference.scoring import Outcome, results_of
from vidtoolbox.report.entries import candidate_row, describe_task, lowest_score_kept, video_entry
from vidtoolbox.report.pictures import strip
from vidtoolbox.structures import Segments, VideoRecord
from vidtoolbox.tasks import Task

_PICTURED = 12  # of the false alarms, and of the labels: as many as the page has cards


def describe_results(
    task: Task,
    records: Sequence[VideoRecord],
    class_names: Sequence[str],
    outcomes: Sequence[Outcome],
    metrics: Mapping[str, Any],
    threshold: float,
    page: Path,
) -> dict[str, Any]:
    """Every candidate goes into the page with its verdict, so that the page can count at any threshold."""
    comparison = Comparison.of_results(records, class_names, results_of(outcomes))
    review, videos = task.review(comparison), list[dict[str, Any]]()
    for record, outcome, result in zip(records, outcomes, comparison.results):
        entry = video_entry(record.name, record.path, page, result)
        entry |= {"within": record.within, "unknown": np.minimum(record.unknown, entry["duration"]).tolist()}
        videos.append(entry | {"failed": isinstance(outcome, VideoError) and str(outcome), "truth": [], "found": []})
    floor = lowest_score_kept(review.candidates.score.tolist(), threshold)
    truth, candidates = review.truth, review.candidates[review.candidates.score >= floor]
    is_right = candidates.fields["kind"] == "found"
    found_from = np.full(len(truth), -1.0)
    found_from[candidates.fields["action"][is_right]] = candidates.score[is_right]

    def picture(row: Mapping[str, Any], is_worst: bool) -> list[str | None]:
        return [strip(records[row["video"]].path, *row["segment"])] if is_worst else []

    places, worst = [], set(np.argsort(found_from, kind="stable")[: _PICTURED * task.has_threshold].tolist())
    for number, row in enumerate(_rows(truth)):
        own = videos[row["video"]]["truth"]
        places.append(len(own))
        own.append([class_names[row["label"]], *np.round(row["segment"], 6).tolist(), *picture(row, number in worst)])
    worst = set(np.flatnonzero(~is_right & (candidates.fields["kind"] != "ignored"))[:_PICTURED].tolist())
    for number, row in enumerate(_rows(candidates)):
        verdict = [row["kind"], places[row["action"]] if row["action"] >= 0 else -1, *picture(row, number in worst)]
        start, end = row["segment"]
        videos[row["video"]]["found"].append(
            candidate_row(class_names[row["label"]], start, end, row["score"]) + verdict
        )
    absent = metrics.get("classes_without_truth")
    return {
        **describe_task(task, class_names),
        "threshold": threshold if task.has_threshold else 0,
        "floor": floor,
        "seconds": comparison.seconds if task.time_columns else 0,
        "scores": task.figures(metrics),
        "class_precision": _class_precision(metrics) if "mAP" in metrics else None,
        "facts": [f"These classes have no labels here, and are left out of the means: {some(absent, 50)}."]
        if absent
        else [],
        "history": {},
        "videos": videos,
        **review.details,
    }


def _class_precision(metrics: Mapping[str, Any]) -> dict[str, float]:
    return {name: fmean(own.values()) if isinstance(own, dict) else own for name, own in metrics["per_class"].items()}


def _rows(table: Segments) -> list[dict[str, Any]]:
    return [dict(zip(table.fields, row)) for row in zip(*(values.tolist() for values in table.fields.values()))]
