"""The metrics against plain loops on random cases, and on small cases worked out on paper."""

import json
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from vidtoolbox.evaluation import Comparison, CorrectEvents, DetectionMAP, SpottingMAP, StateScores, TagMAP
from vidtoolbox.structures import Action, Curve, Segments, VideoRecord, VideoResult

FPS, FRAMES, NAMES = 25, 60, ["a", "b", "c"]


def comparison_of(videos, names=NAMES, frames=FRAMES):
    """Each video has its truths (label, first, stop), predictions (label, first, stop, score) and unknown frames."""
    records, results = [], []
    for truths, found, unknown, *scores in videos:
        actions = tuple(Action(names[label], first / FPS, stop / FPS) for label, first, stop in truths)
        unknown = tuple((frame / FPS, (frame + 1) / FPS) for frame in unknown)
        records.append(VideoRecord("v", Path("v"), actions=actions, unknown=unknown))
        table = np.reshape(found, (-1, 4))
        segments = Segments(label=table[:, 0].astype(int), segment=table[:, 1:3] / FPS, score=table[:, 3])
        curves = {"class_scores": Curve((np.arange(frames) + 0.5) / FPS, scores[0])} if scores else {}
        results.append(VideoResult(frames / FPS, names, segments, FPS, curves))
    return Comparison.of_results(records, names, results)


def instants(*rows):
    return [(label, frame, frame, *score) for label, frame, *score in rows]


def plain_spotting_ap(videos, label, tolerance):
    free = {(n, frame) for n, (truths, *_) in enumerate(videos) for own, frame, _ in truths if own == label}
    found = [
        (-s, n, f)
        for n, (_, rows, unknown) in enumerate(videos)
        for own, f, _, s in rows
        if own == label and f not in unknown
    ]
    count, hits = len(free), []
    for _, video, frame in sorted(found):
        near = sorted(
            (abs(other - frame), other) for n, other in free if n == video and abs(other - frame) <= tolerance
        )
        hits.append(bool(near))
        free -= {(video, other) for _, other in near[:1]}
    precisions = [sum(hits[:rank]) / rank for rank in range(1, len(hits) + 1)]
    return sum(max(precisions[rank:]) for rank, hit in enumerate(hits) if hit) / count


@pytest.mark.parametrize("seed", range(25))
def test_spotting_equals_a_plain_loop(seed):
    rng, videos = np.random.default_rng(seed), []
    for _ in range(3):
        truths = instants(*((label, frame) for label in range(3) for frame in rng.choice(50, 3, replace=False)))
        found = instants(*((rng.integers(3), rng.integers(FRAMES), rng.random()) for _ in range(rng.integers(40))))
        videos.append((truths, found, range(50, rng.integers(50, FRAMES))))
    values, errors = SpottingMAP()(comparison_of(videos)), []
    for tolerance in (1, 2, 4):
        expected = np.mean([plain_spotting_ap(videos, label, tolerance) for label in range(3)])
        assert values["mAP"][str(tolerance)] == pytest.approx(expected)
    assert SpottingMAP(seconds=[2 / FPS])(comparison_of(videos))["average_mAP"] == pytest.approx(
        values["mAP"]["2"], abs=0.02
    )
    for truths, found, unknown in videos:
        for label, frame, _ in truths:
            best = sorted((row for row in found if row[0] == label and row[1] not in unknown), key=lambda row: -row[3])[
                :3
            ]
            errors.append(min((abs(row[1] - frame) for row in best), default=np.inf))
    assert values["median_error_frames"] == (np.median(errors) if np.isfinite(np.median(errors)) else None)


def test_spotting_on_paper():
    # By rank: one frame off, a second try at the same instant, and three frames off.
    video = instants((0, 10), (0, 30)), instants((0, 11, 0.9), (0, 10, 0.8), (0, 33, 0.7)), []
    assert SpottingMAP()(comparison_of([video]))["mAP"] == pytest.approx({"1": 1 / 2, "2": 1 / 2, "4": (1 + 2 / 3) / 2})


def test_golf_s_tolerance_follows_the_length_of_the_swing():
    names, found = ["address", "top", "impact"], instants((0, 12, 0.9), (1, 31, 0.2), (1, 50, 0.1))
    quick, slow = ((instants((0, 10), (1, 30), (2, impact)), found, []) for impact in (40, 70))
    assert CorrectEvents()(comparison_of([quick], names, 90))["PCE"] == pytest.approx(1 / 3)
    assert CorrectEvents()(comparison_of([slow], names, 90))["PCE"] == pytest.approx(2 / 3)
    assert CorrectEvents()(comparison_of([quick], NAMES, 90)) == {}


def bouts(labels):
    runs, first = [], 0
    for label, frames in groupby(labels):
        stop = first + len(list(frames))
        runs += [(label, first, stop)] if label >= 0 else []
        first = stop
    return runs


@cache
def levenshtein(first, second):
    if not (first and second):
        return len(first) + len(second)
    rest = levenshtein(first[1:], second[1:]) + (first[0] != second[0])
    return min(rest, levenshtein(first[1:], second) + 1, levenshtein(first, second[1:]) + 1)


def plain_hits(found, truths, least):
    hit = set()
    for label, first, stop in found:
        overlaps = [
            (min(stop, b) - max(first, a)) / (max(stop, b) - min(first, a)) * (own == label) for own, a, b in truths
        ]
        if overlaps and max(overlaps) >= least:
            hit.add(int(np.argmax(overlaps)))
    return len(hit)


def random_states(rng, low=-1, high=3):
    return np.repeat(rng.integers(low, high, FRAMES), rng.integers(1, 12, FRAMES))[:FRAMES]


@pytest.mark.parametrize("seed", range(25))
def test_state_scores_equal_plain_loops(seed):
    rng, videos, pairs = np.random.default_rng(seed), [], []
    for _ in range(3):
        truth, found, is_known = random_states(rng), random_states(rng), random_states(rng) >= 0
        videos.append((bouts(truth), [(*bout, 0.5) for bout in bouts(found)], np.flatnonzero(~is_known)))
        pairs.append((truth[is_known], found[is_known]))
    values = StateScores()(comparison_of(videos))
    assert values["frame_accuracy"] == pytest.approx(np.concatenate([truth == found for truth, found in pairs]).mean())
    orders = [[tuple(label for label, *_ in bouts(side)) for side in pair] for pair in pairs]
    assert values["edit"] == pytest.approx(np.mean([1 - levenshtein(a, b) / max(len(a), len(b), 1) for a, b in orders]))
    for least in (0.1, 0.25, 0.5):
        hits = sum(plain_hits(bouts(found), bouts(truth), least) for truth, found in pairs)
        assert values["F1"][str(least)] == pytest.approx(2 * hits / sum(len(a) + len(b) for a, b in orders))


def test_states_on_paper():
    # A flicker of c cuts the predicted a in two, and b starts five frames late.
    video = [(0, 0, 30), (1, 30, 60)], [(0, 0, 10, 1), (2, 10, 12, 1), (0, 12, 35, 1), (1, 35, 60, 1)], []
    values = StateScores()(comparison_of([video]))
    assert (values["frame_accuracy"], values["edit"], values["F1"]["0.5"]) == pytest.approx((53 / 60, 2 / 4, 4 / 6))
    assert "frame_mAP" not in values


@pytest.mark.parametrize("seed", range(10))
def test_overlapping_states_and_tags_are_ranked_as_scikit_learn_does(seed):
    rng = np.random.default_rng(seed)
    holds, scores = np.stack([random_states(rng) >= 0 for _ in NAMES], axis=1), rng.random((FRAMES, 3)).round(1)
    truths = [bout for label in range(3) for bout in bouts(np.where(holds[:, label], label, -1))]
    expected = pytest.approx(average_precision_score(holds, scores))
    assert StateScores()(comparison_of([(truths, [], [], scores)]))["frame_mAP"] == expected
    records = [VideoRecord("v", Path("v"), tags=tuple(np.array(NAMES)[row])) for row in holds]
    video, label = np.indices(scores.shape).reshape(2, -1)
    assert (
        TagMAP()(Comparison(records, NAMES, Segments(video=video, label=label, score=scores.ravel())))["mAP"]
        == expected
    )


def test_detections_in_unknown_spans_and_their_time_do_not_count():
    comparison = comparison_of([([(0, 0, 10)], [(0, 40, 50, 0.9), (0, 0, 10, 0.5)], range(35, 60))])
    assert (DetectionMAP()(comparison)["average_mAP"], comparison.seconds) == (1, pytest.approx(35 / FPS))


def test_eval_needs_no_videos(cli, tmp_path):
    def scored(truth, predictions, *more):
        (tmp_path / "truth.csv").write_text(truth)
        (tmp_path / "found.csv").write_text(predictions)
        result = cli("eval", tmp_path / "truth.csv", tmp_path / "found.csv", "--json", *more)
        return json.loads(result.out) if result.status == 0 else result.err

    frames = "video,frame,label\nv,10,a", "video,frame,label,score\nv,12,a,1"
    assert scored(*frames, "--fps", 25)["mAP"] == {"1": 0, "2": 1, "4": 1}
    times = "video,time,label\nv,10,a", "video,time,label,score\nv,10.4,a,1"
    assert "--fps" in scored(*times)
    assert scored(*times, "--tolerance-seconds", 0.25, 0.5)["mAP"] == {"0.25": 0, "0.5": 1}
    states = scored("video,start,end,label\nv,0,4,a\nv,4,10,b", "video,start,end,label,score\nv,0,5,a,1\nv,5,10,b,1")
    assert (states["frame_accuracy"], states["edit"], states["average_mAP"]) == (0.9, 1, 1)
    tags = scored("video,label\nv,a\nv,b\nw,b", "video,label,score\nv,a,0.9\nv,b,0.4\nw,b,0.8\nw,a,0.1")
    assert (tags["mAP"], tags["F1"]) == (1, 0.8)
