"""Deciding, once and for all, on actions whose candidates keep changing as more video arrives."""

from dataclasses import dataclass, replace

import numpy as np

from vidtoolbox.ops import tiou
from vidtoolbox.structures import Segments

_SAME_TIOU = 0.5
_MARGIN = 0.1  # seconds on either side of a span, so that instants too can overlap


@dataclass
class Track:
    """One action that has been announced, as it looked when the video had reached `seen_at`."""

    label: int
    score: float
    start: float
    end: float
    seen_at: float
    has_ended: bool = False


class Announcer:
    """An action starts, or ends, once the `frontier` has passed that time. No end is over `most_late` seconds ago."""

    def __init__(self, min_score: float, most_late: float = np.inf) -> None:
        self.min_score, self.most_late = min_score, most_late
        self._tracks: list[Track] = []

    def update(self, found: Segments, now: float, frontier: float, oldest: float, first: float = 0.0) -> list[Track]:
        """The tracks that start or end now, in order, each as it is at that moment.

        `found` are the present candidates, best first. Those that ended before `oldest` are too late to announce.
        They know nothing of the time before `first`.
        """
        self._tracks = [track for track in self._tracks if not track.has_ended or track.end >= 2 * oldest - now]
        earliest = min((track.end for track in self._tracks if not track.has_ended), default=oldest)
        found = found[found.segment[:, 1] >= 2 * min(oldest, earliest) - now]
        owners, changes = self._owners(found, first), []
        for track in (
            track for number, track in enumerate(self._tracks) if not track.has_ended and number not in owners
        ):
            track.score, track.end = 0.0, max(min(track.end, frontier), track.start)  # nothing speaks for it any more
        rows = zip(owners, found.label.tolist(), found.score.tolist(), found.segment.tolist())
        for owner, label, score, (start, end) in rows:
            if owner >= 0 and not (track := self._tracks[owner]).has_ended:
                track.start = track.start if start <= first + _MARGIN and track.start < first else start
                track.score, track.end, track.seen_at = score, end, now
            elif owner < 0 and score >= self.min_score and start <= frontier and end >= oldest:
                self._tracks.append(Track(label, score, start, end, now))
                changes.append(Track(label, score, start, end, now))
        for track in self._tracks:
            if not track.has_ended and (track.end <= frontier or not track.score):
                track.has_ended = True
                is_instant = track.start == track.end
                changes.append(replace(track, end=track.end if is_instant else max(track.end, now - self.most_late)))
        return sorted(changes, key=_order)

    def _owners(self, found: Segments, first: float) -> list[int]:
        """For each candidate, the track that it goes on with, or -1. They are compared over the time that both saw."""
        owners = [-1] * len(found)
        if not self._tracks:
            return owners
        table = np.array([(t.start, t.end, t.label, t.score * t.has_ended, t.seen_at) for t in self._tracks])
        seen_at, margins = table[:, 4:], np.array([-_MARGIN, _MARGIN])
        overlaps = tiou(
            found.segment[:, None].clip(first, seen_at) + margins, table[:, :2].clip(first, seen_at) + margins
        )
        # A far better candidate is news, even where a doubtful one has ended.
        overlaps *= (found.label[:, None] == table[:, 2]) & ((found.score[:, None] <= 2 * table[:, 3]) | ~self._ended())
        for row in np.flatnonzero(overlaps.max(axis=1) >= _SAME_TIOU).tolist():
            if overlaps[row, best := int(overlaps[row].argmax())] >= _SAME_TIOU:
                owners[row], overlaps[:, best] = best, 0
        return owners

    def _ended(self) -> np.ndarray:
        return np.array([track.has_ended for track in self._tracks])


def _order(track: Track) -> tuple[float, int]:
    """At one time, a bout ends before the next starts, and an instant starts before it ends."""
    if not track.has_ended:
        return track.start, 1
    return track.end, 2 if track.start == track.end else 0
