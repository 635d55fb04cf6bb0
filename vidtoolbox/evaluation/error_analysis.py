"""Why a detector loses mAP, in the manner of DETAD (Alwassel, Caba Heilbron, Escorcia and Ghanem, 2018)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vidtoolbox.evaluation.average_precision import DetectionMAP, precision_at_ranks
from vidtoolbox.evaluation.base import Comparison
from vidtoolbox.evaluation.matching import IGNORED, PROTOCOLS
from vidtoolbox.ops import overlapping_pairs, tiou
from vidtoolbox.structures import Segments

KINDS = ("hit", "duplicate", "wrong label", "poor boundaries", "background", "ignored")
HIT, DUPLICATE, WRONG_LABEL, POOR_BOUNDARIES, BACKGROUND, AMBIGUOUS = range(6)
_NEAR = 0.1  # the least tIoU that counts as an attempt at an action


@dataclass(frozen=True)
class ErrorAnalysis:
    """Counts are of the shown detections: from `min_score` up, or else each class's best, as many as its truths."""

    comparison: Comparison
    protocol: str = "activitynet"
    threshold: float = 0.5
    min_score: float = 0.0

    @cached_property
    def found(self) -> Segments:
        """All detections, best first, with their `kind`, the `action` they aim at (or -1), and if they are `shown`."""
        found, (claims,) = PROTOCOLS[self.protocol](self.comparison, [self.threshold])
        truth = self.comparison.truth
        i, j = overlapping_pairs(found.segment, found.fields["video"], truth.segment, truth.fields["video"], _NEAR)
        overlap, same = tiou(found.segment[i], truth.segment[j]), found.label[i] == truth.label[j]
        kind, action = np.full(len(found), BACKGROUND), np.full(len(found), -1)
        close = overlap >= self.threshold
        for code, fits in (
            (POOR_BOUNDARIES, same & (overlap >= _NEAR)),
            (WRONG_LABEL, close),
            (DUPLICATE, same & close),
        ):
            pairs = np.flatnonzero(fits)[np.argsort(overlap[fits])]  # the best overlap is written last
            kind[i[pairs]], action[i[pairs]] = code, j[pairs]
        kind[claims >= 0], action[claims >= 0] = HIT, claims[claims >= 0]
        kind[claims == IGNORED] = AMBIGUOUS

        shown = found.score >= self.min_score
        if not self.min_score:
            by_class = np.argsort(found.label, kind="stable")
            rank = np.arange(len(found)) - np.searchsorted(found.label[by_class], found.label[by_class])
            shown[by_class] = rank < self._truth_counts[found.label[by_class]]
        return found.replace(kind=kind, action=action, shown=shown)

    @cached_property
    def missed(self) -> np.ndarray:
        """For each truth, whether no shown detection hits it."""
        hits = self.found[self.found.fields["shown"] & (self.found.fields["kind"] == HIT)]
        return ~np.isin(np.arange(len(self.comparison.truth)), hits.fields["action"])

    def breakdown(self) -> dict:
        """For each kind of error, its counts by length and the mAP that mending it alone would add."""
        lengths = np.diff(self.comparison.truth.segment, axis=1)[:, 0]
        cuts = np.unique(np.quantile(lengths, [0.25, 0.5, 0.75]).round(1))
        shown = self.found[self.found.fields["shown"]]

        def by_length(seconds: np.ndarray) -> list[int]:
            return np.bincount(np.searchsorted(cuts, seconds), minlength=len(cuts) + 1).tolist()

        # A detection counts under the length of the action that it aims at, or else its own.
        aimed = np.where(
            shown.fields["action"] >= 0, lengths[shown.fields["action"]], np.diff(shown.segment, axis=1)[:, 0]
        )
        base = self._map(self.found)
        rows = [
            {
                "kind": KINDS[code],
                "counts": by_length(aimed[shown.fields["kind"] == code]),
                "gain": self._map(self._mended(code)) - base,
            }
            for code in (HIT, DUPLICATE, WRONG_LABEL, POOR_BOUNDARIES, BACKGROUND)
        ]
        rows.append(
            {"kind": "missed", "counts": by_length(lengths[self.missed]), "gain": self._map(self._with_missed()) - base}
        )
        return {"tiou": self.threshold, "mAP": base, "length_cuts": cuts.tolist(), "rows": rows}

    def precision_recall(self) -> dict[str, list[list[float]]]:
        """Up to 50 (recall, precision) points for each class with truth."""
        curves = {}
        for label in np.flatnonzero(self._truth_counts).tolist():
            kinds = self.found.fields["kind"][self.found.label == label]
            claims = np.where(kinds == HIT, 0, np.where(kinds == AMBIGUOUS, IGNORED, -1))
            precision = precision_at_ranks(claims[None], interpolate=True)[0][kinds == HIT]
            points = np.stack([np.arange(1, len(precision) + 1) / self._truth_counts[label], precision], axis=1)
            kept = np.unique(np.linspace(0, len(points) - 1, min(len(points), 50)).astype(int))
            curves[self.comparison.class_names[label]] = points[kept].round(4).tolist()
        return curves

    @cached_property
    def _truth_counts(self) -> np.ndarray:
        return np.bincount(self.comparison.truth.label, minlength=len(self.comparison.class_names))

    def _map(self, found: Segments) -> float:
        return DetectionMAP(self.protocol, [self.threshold])(replace(self.comparison, found=found))["average_mAP"]

    def _mended(self, code: int) -> Segments:
        """Errors of a kind removed. The best attempt at an action that has no better hit is put right instead."""
        found, truth = self.found, self.comparison.truth
        kind, action = found.fields["kind"], found.fields["action"]
        if code not in (WRONG_LABEL, POOR_BOUNDARIES):
            return found[(kind != code) | (kind == HIT)]
        rivals = np.flatnonzero((kind == code) | (kind == HIT))
        winners = rivals[np.unique(action[rivals], return_index=True)[1]]
        label, segment = found.label.copy(), found.segment.copy()
        label[winners], segment[winners] = truth.label[action[winners]], truth.segment[action[winners]]
        keep = (kind != code) & (kind != HIT)
        keep[winners] = True
        return found.replace(label=label, segment=segment)[keep]

    def _with_missed(self) -> Segments:
        """With a perfect, top-scoring detection for each missed action, in place of any weak hit on it."""
        added = self.comparison.truth[self.missed]
        added = added.replace(score=np.full(len(added), self.found.score.max(initial=0) + 1))
        rest = self.found[~((self.found.fields["kind"] == HIT) & ~self.found.fields["shown"])]
        return Segments(**{name: np.concatenate([values, rest.fields[name]]) for name, values in added.fields.items()})
