"""Our own parts pass the checks that plugins use, and faulty parts fail them."""

import numpy as np
import pytest
import torch

from vidtoolbox import catalogue, testing
from vidtoolbox.data import Transform
from vidtoolbox.models import ActionnessHead, Neck
from vidtoolbox.registry import MODELS, TRANSFORMS

CHECKS = {
    "transforms": testing.check_transform,
    "samplers": testing.check_sampler,
    "frame-samplers": testing.check_frame_sampler,
    "metrics": testing.check_metric,
}


@pytest.mark.parametrize("kind", CHECKS)
def test_our_parts(kind):
    names = [entry.name for entry in catalogue.entries(kind) if entry.package == "vidtoolbox"]
    assert names
    for name in names:
        CHECKS[kind](dict(type=name))


class Unseeded(Transform):
    def __call__(self, clip, rng):
        return type(clip)(clip.frames + np.uint8(np.random.default_rng().integers(200)), clip.label)


def test_faulty_parts_are_caught(monkeypatch):
    class Misnamed(ActionnessHead):
        provides = ("other",)

    class Misshapen(Neck):
        def __init__(self):
            super().__init__()
            self.shapes = {"joined": (5,)}

        def forward(self, outputs):
            return {"joined": torch.cat([outputs["features"]] * 2, dim=1)}

    cases = [
        (TRANSFORMS, Unseeded, testing.check_transform, "another result"),
        (MODELS, Misnamed, testing.check_head, "provides"),
        (MODELS, Misshapen, testing.check_neck, "promises"),
    ]
    for registry, part, check, cause in cases:
        monkeypatch.setitem(registry.module_dict, "Faulty", part)
        with pytest.raises(AssertionError, match=cause):
            check(dict(type="Faulty"))
