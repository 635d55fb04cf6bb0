"""Whether mirrored copies of the training videos would teach wrong labels."""

from collections.abc import Sequence

import numpy as np

from vidtoolbox.features import FeatureStore, StepClock
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import open_video

_MAX_SPANS, _FOLDS = 2000, 5
_MANY_SPANS = 200  # among which both ways round would show, if both occur
_AROUND_AN_INSTANT = np.array([-2, 3])  # steps
_CLEARLY_WORSE = 0.85  # of the accuracy on the videos as they are


def sides_matter(store: FeatureStore, stream: str, records: Sequence[VideoRecord]) -> bool:
    """Whether left and right help to tell the classes apart.

    They do if mirroring turns one class's flow into another's and back, as with "swipe left" and "swipe right". They
    also do if many examples are all one way round, as when a fixed camera films what each hand does.
    """
    labels, plain, mirrored = _summaries(store, stream, records)
    names, truth = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        return False
    as_filmed, in_mirror = _guesses(truth, plain, mirrored)
    is_right, weights = as_filmed == truth, 1 / np.bincount(truth)[truth]
    if len(truth) >= _MANY_SPANS and weights @ (in_mirror == truth) < _CLEARLY_WORSE * weights @ is_right:
        return True
    becomes = np.zeros((len(names), len(names)))  # of the spans guessed right: what their mirror is taken for
    np.add.at(becomes, (truth[is_right], in_mirror[is_right]), 1)
    swaps = (becomes > 0.5 * np.maximum(becomes.sum(axis=1, keepdims=True), 2)) & ~np.eye(len(names), dtype=bool)
    return bool((swaps & swaps.T).any())


def _guesses(truth: np.ndarray, plain: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """(2, spans): the classes that a probe fitted to other spans gives each span and its mirror image, or -1."""
    from sklearn.linear_model import RidgeClassifier  # slow to import
    from sklearn.model_selection import KFold

    plain, mirrored = ((rows - plain.mean(axis=0)) / (plain.std(axis=0) + 1e-3) for rows in (plain, mirrored))
    guesses = np.full((2, len(truth)), -1)
    for fitted, held in KFold(min(_FOLDS, len(truth)), shuffle=True, random_state=0).split(plain):
        if len(set(truth[fitted])) > 1:
            probe = RidgeClassifier(0.5 * len(fitted), class_weight="balanced").fit(plain[fitted], truth[fitted])
            guesses[:, held] = probe.predict(plain[held]), probe.predict(mirrored[held])
    return guesses


def _summaries(
    store: FeatureStore, stream: str, records: Sequence[VideoRecord]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The label of each action or labelled video, with the summaries of its flow and of that flow's mirror image."""
    labels: list[str] = []
    plain, mirrored = [], []
    for record in (records[number] for number in np.random.default_rng(0).permutation(len(records)).tolist()):
        if len(labels) >= _MAX_SPANS or (maps := store.kept(stream, record.path)) is None:
            continue
        spans = [(0, len(maps))]
        if record.actions:
            with open_video(record.path, store.reader) as video:
                seconds = np.array([(action.start, action.end) for action in record.actions])
                steps = StepClock(video.info, store.rate).steps_at(seconds).round().astype(int)
                spans = (steps + (seconds[:, :1] == seconds[:, 1:]) * _AROUND_AN_INSTANT).tolist()
        elif record.unknown:
            continue
        for label, (first, stop) in zip([" and ".join(record.tags)] if record.tags else record.labels or [""], spans):
            if len(span := maps[max(first, 0) : stop : max((stop - first) // 64, 1)].astype(np.float32)):
                plain.append(_summary(span))
                mirrored.append(_summary(span[..., ::-1] * np.array([-1, 1], dtype=np.float32)[:, None, None]))
                labels.append(label)
    return labels, np.array(plain), np.array(mirrored)


def _summary(maps: np.ndarray) -> np.ndarray:
    """Motion in each of four directions, by half of the span and over all of it by side, with its turn."""
    grid = maps.shape[-1]
    directions = np.concatenate([np.maximum(maps, 0), np.maximum(-maps, 0)], axis=1)
    halves = [half.sum(axis=(0, 2, 3)) for half in np.array_split(directions, 2)]
    sides = [side.sum(axis=(0, 2, 3)) for side in (directions[..., : grid // 2], directions[..., grid // 2 :])]
    across, down = maps.sum(axis=(2, 3)).T
    circling = (across[:-1] * down[1:] - down[:-1] * across[1:]).sum() / ((across**2 + down**2).sum() + 1e-6)
    spin = (np.diff(maps[:, 1], axis=2)[:, 1:] - np.diff(maps[:, 0], axis=1)[..., 1:]) * np.hypot(
        maps[:, 0], maps[:, 1]
    )[:, 1:, 1:]
    shares = np.sqrt(np.concatenate([*halves, *sides]) / (directions.sum() + 1e-6))
    return np.append(shares, [circling, spin.sum() / (np.abs(spin).sum() + 1e-6)])
