"""Several data sets as one, such as old labels and corrected predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidtoolbox.errors import DataError
from vidtoolbox.ops import spans, tiou
from vidtoolbox.regions import region_of, with_region
from vidtoolbox.structures import Action, Annotations, VideoRecord

_SAME_TIOU, _SAME_SECONDS = 0.5, 0.1  # from which two sets mean the same action, or instant


def joined(sets: Mapping[Path, Annotations]) -> Annotations:
    """A video that several sets label gets the labels of all. Different videos of one name are told apart by path."""
    by_path: dict[Path, list[VideoRecord]] = {}
    for source, annotations in sets.items():
        for record in annotations.records:
            earlier = by_path.setdefault(with_region(record.file.resolve(), region_of(record.path)), [])
            if earlier and (None in (earlier[0].subset, record.subset) or earlier[0].subset == record.subset):
                earlier[0] = _both(earlier[0], record, source)
            else:  # the checks name a video that is in two subsets
                earlier.append(replace(record, name=earlier[0].name) if earlier else record)
    uses = Counter(records[0].name for records in by_path.values())
    records = [
        r if uses[r.name] == 1 else replace(r, name=r.path.as_posix()) for same in by_path.values() for r in same
    ]
    return Annotations(
        records,
        sorted({name for annotations in sets.values() for name in annotations.class_names}),
        [note for annotations in sets.values() for note in annotations.notes],
        published=all(annotations.published for annotations in sets.values()),
    )


def _both(first: VideoRecord, second: VideoRecord, source: Path) -> VideoRecord:
    """What either knows is known."""
    are_tags = first.is_labelled_whole and second.is_labelled_whole and None in (first.label, second.label)
    if not are_tags and (first.label, first.tags) != (second.label, second.tags):
        earlier, later = (" and ".join(r.labels) if r.is_labelled_whole else "with segments" for r in (first, second))
        raise DataError(f"{source} labels {second.name} {later}, and an earlier --data labels it {earlier}.")
    return replace(
        first,
        subset=first.subset or second.subset,
        label=None if are_tags else first.label,
        tags=tuple(sorted({*first.labels, *second.labels})) if are_tags else None,
        actions=_with_new(first.actions, second.actions),
        instants=_with_new(first.instants, second.instants),
        ambiguous=(*first.ambiguous, *second.ambiguous),
        unknown=spans.common(first.unknown, second.unknown),
        columns={**second.columns, **first.columns},
    )


def _with_new(old: Sequence[Action], later: Sequence[Action]) -> tuple[Action, ...]:
    """A model finds again what was labelled before, at slightly other times. The earlier label then stands."""
    times, labels = (
        np.array([(a.start, a.end) for a in old]).reshape(-1, 2),
        np.array([a.label for a in old], dtype=str),
    )

    def is_new(action: Action) -> bool:
        rivals, own = times[labels == action.label], np.array([action.start, action.end])
        if action.start == action.end:
            return not (abs(rivals[:, 0] - action.start) <= _SAME_SECONDS).any()
        return not (tiou(rivals, own) >= _SAME_TIOU).any()

    return *old, *filter(is_new, later)
