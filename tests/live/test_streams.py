"""`model.stream()`: what it announces, when, and what it holds."""

import gc
import sys
import threading
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from helpers import encode, numbered_frame, untrained

import vidtoolbox

KINDS = ["Recognizer", "WindowDetector", "StepRecognizer", "OnePassDetector"]


def watched(stream, times, frame=numbered_frame):
    return [event for number, time in enumerate(times) for event in stream.push(frame(number), time)] + stream.flush()


def assert_paired(events):
    still_open = Counter()
    for event in events:
        still_open[event.label] += {"start": 1, "end": -1, "gap": 0}[event.event]
        assert min(still_open.values()) >= 0
        assert event.event != "gap" or not any(still_open.values())
    assert not any(still_open.values())


@pytest.mark.parametrize("kind", KINDS)
def test_no_action_spans_a_jump_and_a_new_size_is_survived(tmp_path, kind):
    times = np.concatenate([np.arange(150), 1000 + np.arange(150), np.arange(150)]) / 25
    stream = untrained(tmp_path, kind).stream()
    events = watched(stream, times, lambda n: numbered_frame(n).repeat(1 + (n > 70), axis=0))
    assert_paired(events)
    gaps, ends = ([event for event in events if event.event == name] for name in ("gap", "end"))
    assert [(gap.start, gap.end) for gap in gaps] == [pytest.approx((5.96, 40)), pytest.approx((45.96, 46))]
    assert ends
    assert all(end.end <= gap.start + 0.05 or end.start >= gap.end for gap in gaps for end in ends)


@pytest.mark.parametrize("kind", ["WindowDetector", "OnePassDetector"])
def test_with_a_latency_each_end_is_in_time_and_as_predict_gives_it(tmp_path, kind):
    model, path = untrained(tmp_path, kind, latency=3), encode(tmp_path / "a.mp4", 400)
    frames = vidtoolbox.open_video(path).read(range(400))
    stream = model.stream()
    ends = [e for e in watched(stream, np.arange(400) / 25, frames.__getitem__) if e.event == "end" and e.score]
    assert stream.delay == 3
    assert max(event.at - event.end for event in ends) <= 3
    best = sorted(ends, key=lambda event: -event.score)[:5]
    assert [e.score for e in best] == pytest.approx([found.score for found in model.predict(path)[:5]], abs=5e-3)


def test_watching_gives_a_trained_detector_s_offline_segments(detector, segments_table):
    model, path = vidtoolbox.load(detector, "cpu"), segments_table.with_name("val_00.mp4")
    offline = model.predict(path, min_score=0)[:2]
    with vidtoolbox.open_video(path) as video:
        frames, times = video.read(range(len(video))), video.timestamps
    events = watched(model.stream(min_score=0.9 * offline[-1].score), times, frames.__getitem__)
    ends = np.array([(event.start, event.end) for event in events if event.event == "end"])
    assert all(abs(ends - (found.start, found.end)).max(axis=1).min() < 0.05 for found in offline)


@pytest.mark.parametrize("kind", ["WindowDetector", "OnePassDetector"])
def test_memory_stays_flat(tmp_path, kind):
    stream, held = untrained(tmp_path, kind, latency=4).stream(min_score=0.9), []
    for number in range(901):
        stream.push(numbered_frame(number % 100), number / 5)
        if number == 250:
            tracemalloc.start()
        if number in (500, 900):
            sys._clear_internal_caches()  # Python's own bounded caches of names and tuples fill slowly, like a leak
            gc.collect()
            held.append(tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/vidtoolbox/*")]))
    tracemalloc.stop()
    assert sum(change.size_diff for change in held[1].compare_to(held[0], "filename")) < 15_000


def test_a_stream_does_not_keep_starting_threads(tmp_path, monkeypatch):
    """OpenCV would keep some memory for each, which Python's own tracing cannot see."""
    stream, started, start = untrained(tmp_path, "OnePassDetector", latency=4).stream(), [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    watched(stream, np.arange(100) / 5)
    assert len(started) <= 8
