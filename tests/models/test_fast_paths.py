"""Fast twins against the plain networks."""

import copy

import pytest
import torch
from helpers import relative_error
from torch.nn import functional as F

from vidtoolbox.models import C3D, TDN, fast
from vidtoolbox.models.backbones.resnet import ConvNorm
from vidtoolbox.models.fast import batch_statistics
from vidtoolbox.ops import onednn, winograd
from vidtoolbox.registry import MODELS
from vidtoolbox.runtime.device import place
from vidtoolbox.runtime.precision import has_native_bfloat16

needs_onednn = pytest.mark.skipif(not onednn.is_usable(), reason="the CPU fast paths stand aside on this processor")
NETWORKS = {
    "c3d": (lambda size: C3D((64, 128, 128, 128, 128), 2100, dropout=0, frames=17, crop_size=size), 37),
    "c3d with batch norm": (lambda size: C3D((8, 64, 128, 128, 8), 32, True, dropout=0, crop_size=size), 32),
    "tdn50": (lambda size: TDN(50, 3, width=32, crop_size=size), 75),
    "tdn18": (lambda size: TDN(18, 2, width=32, long_term_fusion="add", crop_size=size), 70),
}


@pytest.fixture(autouse=True)
def fast_at_any_size(monkeypatch):
    for module in (fast.inference, fast.training):
        monkeypatch.setattr(module, "_LEAST_PIXELS", 1)
    monkeypatch.setattr(fast.inference, "_LEAST_PIXELS_IF_LARGE", 1)
    monkeypatch.setattr(fast.inference, "_UNPOOLED_VALUES", 1 << 17)
    monkeypatch.setattr(winograd, "_BLOCK_BYTES", 1 << 16)
    for name in ("_LEAST_VALUES", "_PIXELS_FOR_EACH_CHANNEL"):
        monkeypatch.setattr(batch_statistics, name, 1)
    torch.manual_seed(0)


@needs_onednn
@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (3, 2, 7, 7), (2, 5, 15, 9), (2, 8, 29, 250), (5, 1, 16, 3)])
def test_winograd_and_its_gradients(shape):
    taps = 3 if shape[1] > 1 else 1
    x, weight = torch.randn(*shape, 6, requires_grad=True), torch.randn(10, 6, taps, 3, 3, requires_grad=True)
    expected = F.conv3d(x.double().permute(0, 4, 1, 2, 3), weight.double(), padding=(taps // 2, 1, 1)).permute(
        0, 2, 3, 4, 1
    )
    actual, seed = winograd.Convolution.apply(x, weight), torch.randn(*shape, 10)
    assert relative_error(actual.detach(), expected.detach()) < 2e-5
    for ours, theirs in zip(*(torch.autograd.grad((y * seed).sum(), (x, weight)) for y in (actual, expected))):
        assert relative_error(ours, theirs) < 2e-5


def network(name):
    build, size = NETWORKS[name]
    plain = build(size)
    plain.init_weights()
    clips = torch.randn(2, plain.layout.frames, size, size, 3).permute(0, 4, 1, 2, 3)
    with torch.no_grad():
        for _ in range(3):  # BatchNorm statistics that are worth folding
            plain(clips)
    return place(plain, torch.device("cpu")), clips


@needs_onednn
@pytest.mark.parametrize("name", NETWORKS)
def test_inference_gives_the_same_outputs_and_leaves_the_model_alone(name):
    plain, clips = network(name)
    before = copy.deepcopy(plain.state_dict())
    twin = fast.for_inference(plain)
    assert any(isinstance(module, fast.inference.Folded) for module in twin.modules())
    with torch.inference_mode():
        for batch in (clips, clips[:1].contiguous()):
            actual = twin(batch)
            for output, expected in plain(batch).items():
                assert relative_error(actual[output], expected) < 1e-4
    assert all(torch.equal(value, before[key]) for key, value in plain.state_dict().items())


@needs_onednn
@pytest.mark.parametrize("name", NETWORKS)
def test_training_gives_the_same_gradients_to_the_same_parameters(name):
    plain, clips = network(name)
    twin = fast.for_training(plain.eval())  # batch statistics of two clips would magnify any rounding
    assert any(isinstance(module, fast.training.WinogradConv) for module in twin.modules())
    assert {name: id(p) for name, p in twin.named_parameters()} == {name: id(p) for name, p in plain.named_parameters()}
    exact = copy.deepcopy(plain).double()  # in float32, the plain path's own rounding can be the larger
    gradients = [
        torch.autograd.grad(m(given)["features"].square().sum(), list(m.parameters()))
        for m, given in ((twin, clips), (exact, clips.double()))
    ]
    # A ReLU or a pool right at a tie can fall either way, which moves gradients more than outputs.
    assert relative_error(*(torch.cat([part.flatten() for part in parts]) for parts in gradients)) < 1e-2


@needs_onednn
@pytest.mark.parametrize(("shape", "is_last"), [((3, 5, 7, 9), True), ((1, 1, 2, 3), False), ((2, 16, 13, 1), True)])
def test_folded_batch_statistics_give_the_same_outputs_gradients_and_averages(shape, is_last):
    unit = ConvNorm(shape[1], 4 * shape[1] + 1, 1, relu=is_last)
    for values in unit.norm.parameters():
        values.data.normal_()
    x, seed = torch.randn(shape) + 3, torch.randn(shape[0], 4 * shape[1] + 1, *shape[2:])
    given = [x, torch.randn_like(seed)] if is_last else [x]
    twin = fast.for_training(copy.deepcopy(unit))
    assert isinstance(twin, batch_statistics.FoldedBatchNorm)

    def everything(module, dtype):
        inputs = [values.to(dtype, copy=True).requires_grad_() for values in given]
        out = module(*inputs)
        *for_inputs, for_conv, for_scale, for_shift = torch.autograd.grad(out, [*inputs, *module.parameters()], seed)
        return [out.detach(), *for_inputs, torch.cat([for_conv.flatten(), for_scale, for_shift]), *module.buffers()]

    for actual, expected in zip(everything(twin, torch.float32), everything(unit.double(), torch.float64), strict=True):
        assert relative_error(actual, expected) < 1e-4


@pytest.mark.parametrize("name", NETWORKS)
def test_mixed_precision_keeps_close_and_gives_float32(name, device):
    plain, clips = network(name)
    plain, clips = place(plain, device).eval(), clips.to(device)
    actual, expected = (model(clips)["features"].detach().cpu() for model in (fast.mixed.exchange(plain), plain))
    assert actual.dtype == torch.float32
    assert 0 < relative_error(actual, expected) < 0.05


@needs_onednn
def test_a_plugin_s_own_layers_are_left_as_they_are():
    layers = torch.nn.Sequential(torch.nn.Conv2d(128, 128, 3, padding=1), torch.nn.Linear(2100, 2100))
    for twin in (fast.for_training(layers), fast.for_inference(layers)):
        assert [type(layer) for layer in twin] == [torch.nn.Conv2d, torch.nn.Linear]


@pytest.mark.parametrize(
    "backbone", [dict(type="TDN", width=8, num_segments=2), dict(type="C3D", widths=[8] * 5, fc_width=8)]
)
def test_bfloat16_is_near_the_plain_network_and_leaves_its_weights_alone(backbone):
    torch.manual_seed(0)
    plain = MODELS.build({**backbone, "crop_size": 32}).eval()
    clips = plain.normalize(torch.randint(0, 256, (2, plain.layout.frames, 32, 32, 3), dtype=torch.uint8))
    with torch.no_grad():
        exact = fast.for_inference(plain)(clips)["features"]
        plain.precision = "bfloat16"
        halved, expected = fast.for_inference(plain)(clips)["features"], plain(clips)["features"]
    assert relative_error(exact, expected) < 1e-4
    least, most = (1e-4, 0.03) if has_native_bfloat16(torch.device("cpu")) else (0, 1e-4)
    assert least <= relative_error(halved, expected) < most
    fast.for_training(plain).train()(clips)["features"].sum().backward()
    assert {(weight.dtype, weight.grad.dtype) for weight in plain.parameters()} == {(torch.float32, torch.float32)}
