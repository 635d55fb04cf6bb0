"""Cutting long videos into stretches of time, for data with too few videos to hold any out."""

from dataclasses import replace

import numpy as np

from vidtoolbox.structures import VideoRecord

GAP_SECONDS = 2.0
"""Left out between two stretches, since the frames on either side of a cut are nearly the same."""

_STRETCHES = 5
_SHORTEST_SECONDS = 2 * GAP_SECONDS


def stretch_of(record: VideoRecord, start: float, end: float) -> VideoRecord:
    """A group of its own. An action with under half of itself inside is neither an action there nor background."""
    start, end = round(start, 3), round(end, 3)
    actions, ambiguous = [], list(record.ambiguous)
    for action in record.actions:
        first, last = max(action.start, start), min(action.end, end)
        is_instant_inside = action.start == action.end and start <= action.start < end
        if is_instant_inside or (last > first and 2 * (last - first) >= action.end - action.start):
            actions.append(replace(action, start=first, end=last))
        elif last > first:
            ambiguous.append((first, last))
    return replace(
        record,
        name=f"{record.name}@{start:.10g}-{end:.10g}",
        group=f"{record.content}@{start}",
        within=(start, end),
        actions=tuple(actions),
        ambiguous=tuple(ambiguous),
    )


def cut_by_time(record: VideoRecord, duration: float) -> list[VideoRecord]:
    """Up to five stretches with about equally many actions each, parted in the quiet between two actions."""
    if len(record.actions) < 2 or record.trimmed or record.within:
        return [record]
    starts, ends = np.array(sorted((action.start, action.end) for action in record.actions)).T
    quiet_from, quiet_until = np.maximum.accumulate(ends)[:-1], starts[1:]  # after each action but the last
    room = np.minimum(quiet_until - quiet_from, GAP_SECONDS)
    count = min(_STRETCHES, len(starts))
    leeway = len(starts) // count // 4  # in actions
    stretches, start = [], 0.0
    for even in np.arange(1, count) * len(starts) // count - 1:
        nearby = range(even - leeway, even + leeway + 1)
        place = max(nearby, key=lambda number: (room[number], -abs(number - even)))
        middle = (min(quiet_from[place], quiet_until[place]) + quiet_until[place]) / 2
        if min(middle - start, duration - middle) >= _SHORTEST_SECONDS:
            stretches.append(stretch_of(record, start, middle - GAP_SECONDS / 2))
            start = middle + GAP_SECONDS / 2
    return [*stretches, stretch_of(record, start, duration)] if stretches else [record]
