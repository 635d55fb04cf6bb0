from types import SimpleNamespace

import numpy as np
import pytest
from helpers import MODELS, encode, number_shown

from vidtoolbox.data import (
    UNLABELLED,
    ClassBalancedSampler,
    Clip,
    Preprocessing,
    ProposalBalancedSampler,
    SegmentSampling,
)
from vidtoolbox.data.frame_store import FrameStore
from vidtoolbox.data.transforms import MultiScaleCrop, RandomFlip, RandomShear
from vidtoolbox.engine.fit import training_samples
from vidtoolbox.models import build_model
from vidtoolbox.structures import ClipLayout, VideoRecord


@pytest.mark.parametrize("count", [1, 8, 9, 11, 12, 13, 20, 100, 301])
def test_segment_sampling_follows_tdn(count):
    sampler = SegmentSampling(ClipLayout(8, 5))
    starts = [int((i + 0.5) * (count - 4) / 8) if count > 12 else 0 for i in range(8)]
    assert sampler.test(count).tolist() == [[min(start + k, count - 1) for start in starts for k in range(5)]]
    part = (count - 4) // 8
    for seed in range(20):
        drawn = sampler.train(count, np.random.default_rng(seed))[::5]
        if part > 0:
            assert (drawn // part == np.arange(8)).all()
        else:
            assert (np.diff(drawn) >= 0).all()
            assert drawn.max() < (count - 4 if count > 8 else 1)


def test_three_crops_span_the_long_side():
    wide = np.arange(10)[None, None, :, None].repeat(4, 1)
    assert [view[0, 0, 0, 0] for view in Preprocessing(4, 4, 3).views(wide)] == [0, 6, 3]
    assert [view[0, 0, 0, 0] for view in Preprocessing(4, 4, 3).views(wide.swapaxes(1, 2))] == [0, 6, 3]


def test_one_choice_holds_for_the_whole_clip():
    frame = np.random.default_rng(0).integers(0, 256, (1, 64, 80, 3), dtype=np.uint8)
    assert len(MultiScaleCrop(56).shapes) == 10
    for transform in (MultiScaleCrop(56), RandomShear(), RandomFlip(1)):
        frames = transform(Clip(frame.repeat(3, 0), 0), np.random.default_rng(1)).frames
        assert (frames == frames[0]).all()
        assert not np.array_equal(frames[:1], frame)


def test_shear_keeps_the_middle_row_and_repeats_the_edges():
    frames = np.linspace(100, 200, 40).astype(np.uint8)[None, None, :, None].repeat(21, 1).repeat(3, 3)
    sheared = RandomShear(25)(Clip(frames, 0), np.random.default_rng(3)).frames
    assert np.array_equal(sheared[0, 10], frames[0, 10])
    assert sheared.min() == 100


def test_a_flip_swaps_mirrored_classes():
    flip = RandomFlip(1, [("left", "right")], ["left", "up", "right"])
    frames = np.zeros((1, 2, 2, 3), dtype=np.uint8)
    assert [flip(Clip(frames, label), np.random.default_rng(0)).label for label in range(3)] == [2, 1, 0]


def test_both_balancing_strategies():
    labels = np.array([0] * 90 + [2] * 10 + [3] * 800 + [UNLABELLED] * 100)
    for kind, expected in (
        (ClassBalancedSampler, [200, 267, 0, 267, 267]),
        (ProposalBalancedSampler, [200, 360, 0, 40, 400]),
    ):
        drawn = labels[kind(labels, ["a", "empty", "c"]).draw(np.random.default_rng(0))]
        assert np.bincount(drawn + 1) == pytest.approx(expected, abs=1)


def test_the_frame_cache_is_exact_fresh_and_within_its_budget(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDTOOLBOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("VIDTOOLBOX_CACHE_GB", "0.001")  # one of these videos
    paths, indices = [encode(tmp_path / "a.mp4"), encode(tmp_path / "b.mp4")], np.array([3, 59, 3, 20])
    store = FrameStore(paths, 48, "pyav")
    assert np.array_equal(store.read(0, indices), store.read(1, indices))
    (entry,) = (tmp_path / "cache/frames").iterdir()
    entry.write_bytes(entry.read_bytes()[:1000])
    assert np.array_equal(store.read(0, indices), store.read(1, indices))

    encode(paths[0], first=100)
    assert number_shown(FrameStore(paths, 48, "pyav").read(0, indices)[0]) == 103
    assert sum(file.stat().st_size for file in (tmp_path / "cache/frames").iterdir()) < 1e6


def test_a_class_with_no_training_samples_is_named_but_not_one_that_only_shares_its_clips(tmp_path, caplog):
    records = [VideoRecord(str(n), encode(tmp_path / f"{n}.mp4"), tags=("common", rare)) for n, rare in enumerate("ab")]
    model = build_model(
        dict(type="Recognizer", multi_label=True, **MODELS["Recognizer"]), ["a", "b", "common", "empty"]
    )
    training_samples(model, SimpleNamespace(dataset={}, sampler=dict(type="ClassBalancedSampler")), records)
    assert "are skipped: empty." in caplog.text
