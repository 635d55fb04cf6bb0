"""Each kind of model on fake tensors of another device, which have no values but do not mix with the CPU's."""

import pytest
import torch
from helpers import BACKBONE, MODELS, STREAMS
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from vidtoolbox.models import build_model

GPU = torch.device("meta")  # in place of CUDA, whose tensors a CPU build of torch cannot even fake
PROBED = dict(streams={**STREAMS, "probe": dict(type="LinearProbe", backbone=BACKBONE)})
STEPS = dict(PROBED, neck=dict(type="DilatedSteps", layers=2), width=8)
KINDS = {
    **MODELS,
    "StepRecognizer": MODELS["StepRecognizer"] | PROBED,
    "OnePassDetector": MODELS["OnePassDetector"] | PROBED,
    "Spotter": dict(STEPS, heads=dict(instants=dict(type="InstantHead"))),
    "Segmenter": dict(STEPS, heads=dict(states=dict(type="StateHead"))),
}


@pytest.mark.parametrize("kind", KINDS)
def test_prediction_keeps_every_tensor_on_the_gpu(kind):
    model = build_model(dict(type=kind, **KINDS[kind]), ["a", "b"]).eval()
    with FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True), torch.no_grad():
        for module in model.modules():
            for held in (module._parameters, module._buffers):
                held |= {
                    name: on_gpu(*values.shape, dtype=values.dtype)
                    for name, values in held.items()
                    if values is not None
                }
        if "streams" in KINDS[kind]:
            inputs = {name: on_gpu(1, 20, *own.step_shape) for name, own in model.front_end.extractors.items()}
            inputs["mask"] = on_gpu(1, 20, dtype=torch.bool)
        else:
            inputs = on_gpu(2, model.backbone.layout.frames, 32, 32, 3, dtype=torch.uint8)
        fields = model.for_inference()(inputs)
        with pytest.raises(RuntimeError, match="device"):
            torch.cat([on_gpu(2), torch.ones(2)])
    assert {values.device for values in fields.values()} == {GPU}


def on_gpu(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device=GPU)
