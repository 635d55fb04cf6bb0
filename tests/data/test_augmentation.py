import random

import numpy as np
import pytest
from helpers import run_python

from vidtoolbox import testing
from vidtoolbox.data import Clip
from vidtoolbox.data.mmcv_transforms import build_transform
from vidtoolbox.errors import ConfigError

PICTURE = np.random.default_rng(0).integers(40, 200, (40, 48, 3), dtype=np.uint8)
RANDOM = [
    dict(type="ColorJitter"),
    dict(type="RandomErasing", probability=0.5),
    dict(type="mmcv.RandomGrayscale", prob=0.5),
    dict(type="mmcv.RandomFlip", prob=0.5),
    dict(type="mmcv.RandomApply", prob=0.5, transforms=[dict(type="mmcv.Resize", scale=[64, 40])]),
]


def changed(settings, seed=0, picture=PICTURE):
    return build_transform(settings, crop_size=32)(Clip(np.stack([picture] * 3), 0), np.random.default_rng(seed)).frames


@pytest.mark.parametrize("settings", RANDOM, ids=lambda settings: settings["type"])
def test_one_draw_holds_for_all_frames_and_touches_no_global_state(settings):
    testing.check_transform(settings)
    before = random.getstate(), np.random.get_state()[1].tolist()
    clips = [changed(settings, seed) for seed in range(10)]
    assert all((frames == frames[0]).all() for frames in clips)
    assert len({frames.tobytes() for frames in clips}) > 1
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_colours():
    assert (changed(dict(type="ColorJitter", brightness=0, contrast=0, saturation=0, hue=0)) == PICTURE).all()
    red = np.full_like(PICTURE, (200, 0, 0))
    assert (
        changed(dict(type="mmcv.RandomGrayscale", prob=1.0, channel_weights=(0.1, 0.6, 0.3)), picture=red).max() == 60
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(type="mmcv.RandomGreyscale"), "Did you mean 'RandomGrayscale'"),
        (dict(type="mmcv.RandomFlip", chance=1), "chance"),
        (dict(type="mmcv.Normalize", mean=[0, 0, 0], std=[1, 1, 1]), "the model normalises"),
        (dict(type="mmcv.CenterCrop", crop_size=8), "under the crop of 32"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ConfigError, match=message):
        changed(settings)


@pytest.mark.slow
def test_mmcv_is_loaded_only_when_it_is_used():
    code = "import sys, vidtoolbox.recipes.train, vidtoolbox.models; vidtoolbox.models.TDN(18, width=4)"
    assert run_python("-c", f"{code}; print('mmcv' in sys.modules)").stdout == "False\n"
