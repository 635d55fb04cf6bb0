"""Why a detector loses mAP, in the manner of DETAD (Alwassel, Caba Heilbron, Escorcia and Ghanem, 2018)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vidtoolbox.evaluation.average_precision import DetectionMAP
from vidtoolbox.evaluation.base import Comparison
from vidtoolbox.evaluation.matching import match_activitynet, touches_ambiguous
from vidtoolbox.ops import overlapping_pairs, tiou
from vidtoolbox.structures import Segments

KINDS = ("found", "duplicate", "wrong label", "poor boundaries", "false alarm", "ignored")
HIT, DUPLICATE, WRONG_LABEL, POOR_BOUNDARIES, BACKGROUND, AMBIGUOUS = range(6)
_NEAR = 0.1  # the least tIoU that counts as an attempt at an action


@dataclass(frozen=True)
class ErrorAnalysis:
    """Judges every detection at this tIoU, as the counts at a threshold do."""

    comparison: Comparison
    threshold: float = 0.5

    @cached_property
    def found(self) -> Segments:
        """All detections, best first, with their `kind`, and the `action` they aim at (or -1)."""
        found, (claims,) = match_activitynet(self.comparison, [self.threshold])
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
        kind[(claims < 0) & touches_ambiguous(found, self.comparison.records)] = AMBIGUOUS
        return found.replace(kind=kind, action=action)

    def breakdown(self) -> dict:
        """The mAP that mending each kind of error alone would add, and the quartiles of the actions' lengths."""
        base, lengths = self._map(self.found), np.diff(self.comparison.truth.segment, axis=1)[:, 0]
        codes = (DUPLICATE, WRONG_LABEL, POOR_BOUNDARIES, BACKGROUND)
        mended = {KINDS[code]: self._mended(code) for code in codes} | {"missed": self._with_missed()}
        return {
            "gains": {kind: self._map(found) - base for kind, found in mended.items()},
            "length_cuts": np.unique(np.quantile(lengths, [0.25, 0.5, 0.75]).round(1)).tolist(),
        }

    def _map(self, found: Segments) -> float:
        return DetectionMAP(tiou=[self.threshold])(replace(self.comparison, found=found))["average_mAP"]

    def _mended(self, code: int) -> Segments:
        """Errors of a kind removed. The best attempt at an action that has no better hit is put right instead."""
        found, truth = self.found, self.comparison.truth
        kind, action = found.fields["kind"], found.fields["action"]
        if code not in (WRONG_LABEL, POOR_BOUNDARIES):
            return found[kind != code]
        rivals = np.flatnonzero((kind == code) | (kind == HIT))
        winners = rivals[np.unique(action[rivals], return_index=True)[1]]
        label, segment = found.label.copy(), found.segment.copy()
        label[winners], segment[winners] = truth.label[action[winners]], truth.segment[action[winners]]
        keep = (kind != code) & (kind != HIT)
        keep[winners] = True
        return found.replace(label=label, segment=segment)[keep]

    def _with_missed(self) -> Segments:
        """With a perfect, top-scoring detection for each action that none finds."""
        found, truth = self.found, self.comparison.truth
        added = truth[~np.isin(np.arange(len(truth)), found.fields["action"][found.fields["kind"] == HIT])]
        added = added.replace(score=np.full(len(added), found.score.max(initial=0) + 1))
        return Segments(**{name: np.concatenate([values, found.fields[name]]) for name, values in added.fields.items()})
