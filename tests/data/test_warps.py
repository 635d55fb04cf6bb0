"""Augmentation drawn on the device, against the same choices drawn one after another by OpenCV."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import encode

from vidtoolbox.data import ClipDataset, DenseSampling, Preprocessing
from vidtoolbox.data.transforms import RandomFlip
from vidtoolbox.data.warp import Undrawn
from vidtoolbox.engine.batches import collate, on_device
from vidtoolbox.structures import ClipLayout, VideoRecord

FLIP = dict(type="RandomFlip", swap_labels=[("left", "right")])
PIPELINES = {
    "nothing": ([], 0),
    "cut and flip": ([dict(type="RandomCrop"), FLIP], 0),
    "scale": ([FLIP, dict(type="RandomCrop", short_side=(32, 70))], 1),
    "stretch": ([dict(type="MultiScaleCrop"), FLIP], 1),
    "shear first": ([dict(type="RandomShear"), dict(type="CornerCrop"), FLIP], 3),
    "shear last": ([dict(type="RandomCrop"), dict(type="RandomShear", max_degrees=40)], 3),
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("warps"), np.random.default_rng(0)
    pictures = {
        label: cv2.resize(rng.integers(0, 256, (12, 12, 3), dtype=np.uint8), size)
        for label, size in (("left", (90, 60)), ("right", (62, 100)))
    }
    return [
        VideoRecord(label, encode(folder / f"{label}.mp4", 3, store=lambda _, picture=picture: picture), label=label)
        for label, picture in pictures.items()
    ]


def dataset(records, pipeline):
    context = dict(records=records, class_names=["left", "right"], preprocessing=Preprocessing(57, 32))
    return ClipDataset(DenseSampling(ClipLayout(2)), pipeline=pipeline, **context)


def batch_of(samples, undrawn, device):
    samples.leaves_warps_undrawn = undrawn
    drawn = [samples.sample(seed % 2, np.random.default_rng(seed)) for seed in range(24)]
    assert all(isinstance(inputs, Undrawn) == undrawn for inputs, _ in drawn)
    return on_device(collate(drawn), device)


@pytest.mark.parametrize("name", PIPELINES)
def test_the_device_draws_the_same_samples(records, name, device):
    pipeline, grey_levels = PIPELINES[name]
    actual, expected = (batch_of(dataset(records, pipeline), undrawn, device) for undrawn in (True, False))
    assert actual.keys() == expected.keys()
    assert actual["labels"]["label"].equal(expected["labels"]["label"])
    assert actual["inputs"].dtype == expected["inputs"].dtype
    assert (actual["inputs"].int() - expected["inputs"].int()).abs().max() <= grey_levels


def test_a_transform_with_a_call_of_its_own_keeps_its_place(records, device):
    class FlipAndDarken(RandomFlip):
        def __call__(self, clip, rng):
            flipped = super().__call__(clip, rng)
            return replace(flipped, frames=flipped.frames // 2)

    samples = dataset(records, [dict(type="RandomShear"), FLIP])
    samples.pipeline.insert(1, FlipAndDarken())
    assert batch_of(samples, True, device)["inputs"].equal(batch_of(samples, False, device)["inputs"])
