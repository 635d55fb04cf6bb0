"""Quick looks at cached features, which decide how a recipe trains."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vidtoolbox.data.step_store import StepStore
from vidtoolbox.structures import VideoRecord

_MAX_SPANS = 2000


def _cached(store: StepStore, stream: str | None, record: VideoRecord) -> np.ndarray | None:
    key = store.key(stream, record.path) if stream else None
    return store.cache.load(key) if key else None


def scene_folds(store: StepStore, stream: str | None, records: Sequence[VideoRecord]) -> list[list[VideoRecord]]:
    """Two sets of videos to hold back, or none if there are too few. Each class is parted by how its videos look.

    Held back at random, a video would have others of its room in training, and knowing rooms would pass for skill.
    """
    strata = defaultdict(list)
    for record in records:
        strata[record.label or bool(record.actions)].append(record)
    folds: list[list[VideoRecord]] = [[], []]
    for members in (members for members in strata.values() if len(members) > 1):
        kept = [_cached(store, stream, record) for record in members]
        is_second = np.arange(len(members)) % 2 == 1
        if all(steps is not None for steps in kept):
            looks = [steps[:: max(len(steps) // 100, 1)].mean(axis=0, dtype=np.float32) for steps in kept]  # type: ignore[index,arg-type]
            is_second = _two_groups(np.stack(looks).reshape(len(members), -1))
        groups = sorted(([r for r, side in zip(members, is_second) if side == s] for s in (True, False)), key=len)
        folds.sort(key=len, reverse=True)
        for fold, group in zip(folds, groups):
            fold += group
    return folds if all(any(record.labels for record in fold) for fold in folds) else []


def _two_groups(points: np.ndarray) -> np.ndarray:
    """The cut across the points' main direction that leaves the two sides tightest. Each gets an eighth or more."""
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-9)
    position = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0][:, 0]
    order, count = np.argsort(position, kind="stable"), len(points)
    sizes = np.arange(max(count // 8, 1), count - max(count // 8, 1) + 1)
    apart = np.cumsum(position[order])[sizes - 1] ** 2 / (sizes * (count - sizes))
    return np.argsort(order) >= sizes[apart.argmax()]


def classes_mirror_each_other(store: StepStore, stream: str, records: Sequence[VideoRecord]) -> bool:
    """Whether mirroring turns one class's motion into another's and back, as with "swipe left" and "swipe right"."""
    labels: list[str] = []
    plain, mirrored = [], []
    for record in (records[number] for number in np.random.default_rng(0).permutation(len(records))):
        if (maps := _cached(store, stream, record)) is None or len(labels) >= _MAX_SPANS:
            continue
        spans = [(a.label, round(a.start * store.rate), round(a.end * store.rate)) for a in record.actions]
        for label, first, stop in spans or [(record.label or "", 0, len(maps))]:
            if len(span := maps[max(first, 0) : stop : max((stop - first) // 64, 1)].astype(np.float32)):
                plain.append(_summary(span))
                mirrored.append(_summary(span[..., ::-1] * np.array([-1, 1], dtype=np.float32)[:, None, None]))
                labels.append(label)
    names, truth = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        return False
    seen, turned = (
        (np.array(rows) - np.mean(plain, axis=0)) / (np.std(plain, axis=0) + 1e-3) for rows in (plain, mirrored)
    )
    targets, guesses = np.eye(len(names))[truth], np.zeros((2, len(truth)), dtype=np.int64)
    for fold in range(5):  # ridge regression, judged on spans that it has not seen
        held = np.arange(len(truth)) % 5 == fold
        x, y = seen[~held], targets[~held] / np.maximum(targets[~held].sum(axis=0), 1)
        weights = np.linalg.solve(x.T @ x + 0.5 * len(x) * np.eye(x.shape[1]), x.T @ y)
        guesses[:, held] = [(rows[held] @ weights).argmax(axis=1) for rows in (seen, turned)]
    right = guesses[0] == truth
    becomes = np.zeros((len(names), len(names)))
    np.add.at(becomes, (truth[right], guesses[1, right]), 1)
    swaps = (becomes > 0.5 * np.maximum(becomes.sum(axis=1, keepdims=True), 2)) & ~np.eye(len(names), dtype=bool)
    return bool((swaps & swaps.T).any())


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
