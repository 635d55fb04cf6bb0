"""`vidtoolbox.search`: the stretches of videos that match words, or that look like an example."""

import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vidtoolbox.errors import VideoError, require, require_count
from vidtoolbox.features import StepClock
from vidtoolbox.finding.features import Features, Source, features_of_all
from vidtoolbox.finding.queries import Example, Words
from vidtoolbox.finding.stretches import Stretch, best_stretches
from vidtoolbox.structures import Segments, VideoResult
from vidtoolbox.video import VideoInfo


def search(
    videos: Sequence[Source],
    text: str | Sequence[str] = (),
    like: Source | None = None,
    top: int = 20,
    label: str | None = None,
    every: float | None = None,
    backbones: Sequence[str] = (),
    device: str | None = None,
    with_example: bool = False,
) -> list[VideoResult | VideoError]:
    """For each video, its share of the `top` stretches of all, or the reason why it cannot be read.

    `like` is a video, or a stretch of one as in "match.mp4@1:05-1:09". Videos are looked at `every` so many seconds:
    by default 1 for words, and 2 for an example. `backbones` take the place of the usual pretrained models.
    `with_example` adds the example itself, with a score of 1, where it is a part of these videos.
    """
    texts = [text] if isinstance(text, str) else list(dict.fromkeys(text))
    require(bool(texts) != (like is not None), "Search either by words or by an example.")
    require(not isinstance(videos, str | Path), "videos are a list.")
    require(every is None or 0.01 <= every < math.inf, f"every is 0.01 seconds or more, not {every}.")
    require(label is None or len(texts) < 2, "A label names the results of one search, and these are several.")
    require_count(top=top)
    query = (
        Words(texts, backbones, every or 1.0, device)
        if like is None
        else Example(like, backbones, every or 2.0, device)
    )
    outcomes = features_of_all(query.store, videos)
    readable = {number: outcome for number, outcome in enumerate(outcomes) if isinstance(outcome, Features)}
    is_free = [np.ones(len(features.rows[0]), dtype=bool) for features in readable.values()]
    found: dict[int, list[Stretch]] = {number: [] for number in readable}
    for number, free in zip(readable, is_free):
        free[own := query.left_out(videos[number])] = False
        if with_example and own.stop:
            found[number].append(Stretch(video=number, query=0, first=own.start, stop=own.stop, score=1.0))
    by_place = list(found.values())
    for stretch in islice(best_stretches(query.scores(list(readable.values())), is_free, query.most_steps), top):
        by_place[stretch.video].append(stretch)
    return [
        outcome
        if isinstance(outcome, VideoError)
        else _result(found[n], outcome.info, query.store.rate, [label] if label else query.names)
        for n, outcome in enumerate(outcomes)
    ]


def _result(found: Sequence[Stretch], info: VideoInfo, rate: float, names: Sequence[str]) -> VideoResult:
    spans = StepClock(info, rate).video_spans(np.reshape([(own.first, own.stop) for own in found], (-1, 2)) / rate)
    segments = Segments(
        segment=spans.clip(0, info.duration),
        label=np.array([own.query for own in found], dtype=np.int64),
        score=np.clip([own.score for own in found], 0, 1),
    )
    return VideoResult(info.duration, names, segments, info.fps, edges=info.edges)
