import pytest
import torch
from helpers import MODELS, relative_error

import vidtoolbox
from vidtoolbox.demo.footage import make_clips
from vidtoolbox.errors import VidtoolboxError
from vidtoolbox.inference.model_file import read_model_file, save_model
from vidtoolbox.models import C3D, TDN, build_model, fast
from vidtoolbox.models.backbones import Pretrained
from vidtoolbox.ops import int8
from vidtoolbox.runtime.device import place

pytestmark = pytest.mark.skipif(not int8.is_usable(), reason="int8 stands aside on this processor")


@pytest.mark.parametrize("seed", range(6))
def test_codes_are_within_half_a_step_and_saturate(seed):
    x = torch.randn(500, generator=torch.Generator().manual_seed(seed)) * 10.0 ** (seed - 3) + seed % 3 - 1
    low, high = x.quantile(0.1).item(), x.quantile(0.9).item()
    grid = int8.Grid.spanning(low, high)
    expected = x.clamp(-grid.zero * grid.step, (255 - grid.zero) * grid.step)
    assert (int8.Codes.of(x, grid).to(torch.float32) - expected).abs().max() <= 0.501 * grid.step
    assert (expected - x)[(low <= x) & (x <= high)].abs().max() <= 0.501 * grid.step


def test_a_dense_layer_keeps_its_small_channels_beside_huge_ones():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(64, 64).requires_grad_(False), torch.randn(2, 50, 64)
    x[..., 3] += 1000
    quantized = int8.Linear(layer.weight, layer.bias, *torch.aminmax(x.flatten(0, 1), dim=0))
    usual = layer(x).mean(dim=(0, 1))
    assert relative_error(quantized(x) - usual, layer(x) - usual) < 0.02


@pytest.mark.parametrize("has_bfloat16", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        lambda _: TDN(50, 2, width=16, crop_size=32),
        lambda _: TDN(18, 1, width=16, short_term=False, long_term=False, temporal_conv=False, crop_size=32),
        lambda _: C3D([16] * 5, 32, batch_norm=True, crop_size=32),
        lambda siglip: Pretrained(siglip, frames=2),
    ],
)
def test_every_output_is_near_the_plain_network_s(monkeypatch, siglip, build, has_bfloat16):
    monkeypatch.setattr(fast, "has_native_bfloat16", lambda _: has_bfloat16)
    torch.manual_seed(0)
    plain = place(build(siglip), torch.device("cpu")).eval()
    frames = torch.randint(0, 256, (6, plain.layout.frames, 32, 32, 3), dtype=torch.uint8)
    with torch.no_grad():
        expected = plain(clips := plain.normalize(frames[4:]))
        plain.int8_ranges, plain.precision = fast.int8.measure_ranges(plain, frames[:4].split(2)), "int8"
        actual = fast.for_inference(plain)(clips)
        assert torch.equal(plain(clips)["features"], expected["features"])
    assert relative_error(actual["features"], expected["features"]) > 1e-4
    for name, values in expected.items():
        assert actual[name].dtype == torch.float32
        assert relative_error(actual[name], values) < 0.06, name


@pytest.fixture(scope="module")
def many_clips(tmp_path_factory):
    return make_clips(tmp_path_factory.mktemp("many"), train=1, val=8)


def saved(folder, data, kind="Recognizer", **further):
    torch.manual_seed(0)
    settings = dict(type=kind, **MODELS[kind]) | further
    names = sorted(path.name for path in (data / "val").iterdir())
    save_model(folder / "model.safetensors", build_model(settings, names), {"model": settings})
    return folder / "model.safetensors"


@pytest.mark.parametrize("kind", ["Recognizer", "StepRecognizer"])
def test_the_copy_runs_in_int8_unless_a_precision_is_asked_for(tmp_path, cli, many_clips, kind):
    model, out, video = saved(tmp_path, many_clips, kind), tmp_path / "q.safetensors", next(many_clips.rglob("*.mp4"))
    assert "in int8" in cli("quantize", model, "--data", many_clips, "--out", out).out

    def scores(path, **settings):
        return vidtoolbox.load(path, "cpu", **settings).analyse(video).found.score

    assert 0 < relative_error(scores(out), scores(model)) < 0.05
    assert scores(out, options={"model.precision": "float32"}).tolist() == scores(model).tolist()
    (card, weights, _), (copied_card, copied, _) = read_model_file(model), read_model_file(out)
    assert card == copied_card and weights.keys() == copied.keys()
    assert all(torch.equal(weights[name], copied[name]) for name in weights)
    assert "quantized already" in cli("quantize", out, "--data", many_clips, "--out", tmp_path / "r.safetensors").err


def test_nothing_is_written_if_the_score_moves(tmp_path, monkeypatch, many_clips):
    model, out = saved(tmp_path, many_clips), tmp_path / "q.safetensors"
    scores = iter([0.9, 0.894])
    monkeypatch.setattr("vidtoolbox.quantization._scores", lambda *_: {"mean_class_accuracy": next(scores)})
    with pytest.raises(VidtoolboxError, match=r"from 0\.9000 to 0\.8940"):
        vidtoolbox.quantize(model, out, many_clips)
    assert not out.exists()


def test_what_cannot_be_checked_or_quantized_is_refused(tmp_path, cli, clips, many_clips):
    model, out = saved(tmp_path, clips), tmp_path / "q.safetensors"
    assert "--subset all" in cli("quantize", model, "--data", clips, "--out", out).err
    assert "Label more" in cli("quantize", model, "--data", clips, "--out", out, "--subset", "all").err
    assert "never replaced" in cli("quantize", model, "--data", many_clips, "--out", model, "--overwrite").err
    model = saved(tmp_path, clips, "StepRecognizer", streams=dict(motion=dict(type="MotionEncoder")))
    assert "nothing to run in int8" in cli("quantize", model, "--data", clips, "--out", out).err
    assert not out.exists()
