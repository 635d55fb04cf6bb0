"""Scores of instants."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.errors import require
from vidtoolbox.evaluation.average_precision import mean_precisions
from vidtoolbox.evaluation.base import Comparison, Metric
from vidtoolbox.evaluation.matching import claim_in_turn
from vidtoolbox.registry import METRICS
from vidtoolbox.structures import Segments, frames_of_instants

DEFAULT_FRAMES = (1, 2, 4)


def placed(comparison: Comparison, in_frames: bool = True) -> tuple[Segments, Segments]:
    """The predictions, best first, and the truths. Each has its `place`, in frames or seconds, and a `group`, which is
    one for each video and class."""

    def with_places(table: Segments) -> Segments:
        places, video = table.segment[:, 0].copy(), table.fields["video"]
        by_video = np.argsort(video, kind="stable")
        for rows in np.split(by_video, np.flatnonzero(np.diff(video[by_video])) + 1):
            if in_frames and len(rows):
                places[rows] = frames_of_instants(comparison.result_of(video[rows[0]]).edges, places[rows])
        return table.replace(place=places, group=video * len(comparison.class_names) + table.label)

    found = comparison.found[np.argsort(-comparison.found.score, kind="stable")]
    return with_places(found), with_places(comparison.truth)


def match_instants(found: Segments, truth: Segments, tolerance: float) -> np.ndarray:
    """The truth that each of the `placed` predictions claims, or MISS. In turn, each takes the nearest free one."""
    ours, theirs = _on_one_line(found, truth, tolerance)
    order, reach = np.argsort(theirs, kind="stable"), tolerance + 1e-6
    first, stop = np.searchsorted(theirs[order], ours - reach), np.searchsorted(theirs[order], ours + reach, "right")
    prediction = np.repeat(np.arange(len(found)), stop - first)
    rank = first[prediction] + np.arange(len(prediction)) - np.searchsorted(prediction, prediction)
    distance = abs(found.fields["place"][prediction] - truth.fields["place"][order[rank]])
    return claim_in_turn(prediction, order[rank], np.lexsort((rank, distance, prediction)), len(found))


def errors_of_best(found: Segments, truth: Segments) -> np.ndarray:
    """For each truth, the distance to the nearest of its group's best predictions, as many as the group has truths."""
    by_group = np.argsort(found.fields["group"], kind="stable")
    groups, true_groups = found.fields["group"][by_group], np.sort(truth.fields["group"])
    wanted = np.searchsorted(true_groups, groups, "right") - np.searchsorted(true_groups, groups)
    best = found[by_group[np.arange(len(groups)) - np.searchsorted(groups, groups) < wanted]]
    errors = np.full(len(truth), np.inf)
    ours, theirs = _on_one_line(best, truth, 0)
    order = np.argsort(ours)
    for step in (-1, 0) if len(best) else ():
        near = best[order[np.clip(np.searchsorted(ours[order], theirs) + step, 0, len(best) - 1)]]
        is_comparable = near.fields["group"] == truth.fields["group"]
        errors = np.minimum(errors, np.where(is_comparable, abs(near.fields["place"] - truth.fields["place"]), np.inf))
    return errors


def _on_one_line(found: Segments, truth: Segments, gap: float) -> list[np.ndarray]:
    """The places with the groups laid end to end, further apart than `gap`."""
    room = np.ptp(np.append(found.fields["place"], truth.fields["place"])) + gap + 1
    return [table.fields["group"] * room + table.fields["place"] for table in (found, truth)]


@METRICS.register_module()
class SpottingMAP(Metric):
    """mAP within each tolerance: in `frames`, as E2E-Spot has it, or else in `seconds`. Also the median error."""

    task = "spot"

    def __init__(self, frames: Sequence[int] = DEFAULT_FRAMES, seconds: Sequence[float] = ()) -> None:
        self.in_frames, given = not seconds, seconds or frames
        self.tolerances = [given] if isinstance(given, int | float) else list(dict.fromkeys(given))
        require(self.tolerances and all(0 <= t < 1e6 for t in self.tolerances), f"Tolerances are from 0 up: {given}.")

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        found, truth = placed(comparison, self.in_frames)
        claims = np.stack([match_instants(found, truth, tolerance) for tolerance in self.tolerances])
        keys, unit = [f"{tolerance:g}" for tolerance in self.tolerances], "frames" if self.in_frames else "seconds"
        median = float(np.median(errors_of_best(found, truth)))
        return mean_precisions(comparison, found.label, claims, keys, interpolate=True) | {
            "tolerance_unit": unit,
            f"median_error_{unit}": median if np.isfinite(median) else None,
        }


@METRICS.register_module()
class CorrectEvents(Metric):
    """GolfDB's PCE: the share of instants whose class's best frame is near enough.

    That is within a thirtieth of the frames from the instant `first` to the instant `last`, and at least one frame.
    It gives nothing unless every video has each of those two once.
    """

    task = "spot"

    def __init__(self, first: str = "address", last: str = "impact") -> None:
        self.ends = first.casefold(), last.casefold()

    def __call__(self, comparison: Comparison) -> dict[str, Any]:
        names = np.array([name.casefold() for name in comparison.class_names])
        is_end = [names[comparison.truth.label] == end for end in self.ends]
        video = comparison.truth.fields["video"]
        if not all(np.array_equal(video[rows], np.unique(video)) for rows in is_end):
            return {}
        found, truth = placed(comparison)
        first, last = (truth.fields["place"][rows] for rows in is_end)
        tolerances = np.maximum(np.round((last - first) / 30), 1)[np.unique(video, return_inverse=True)[1]]
        is_right = errors_of_best(found, truth) <= tolerances
        by_class = {comparison.class_names[n]: float(is_right[truth.label == n].mean()) for n in np.unique(truth.label)}
        return {"PCE": float(is_right.mean()), "PCE_per_class": by_class}
