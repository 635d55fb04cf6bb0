import json

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import reference_state, relative_error, shared

import vidtoolbox
from vidtoolbox import testing
from vidtoolbox.demo.footage import FPS, render
from vidtoolbox.errors import WeightsError
from vidtoolbox.models import TDN
from vidtoolbox.video.writing import write_video

PLAIN = dict(short_term=False, long_term=False, temporal_conv=False)


@pytest.fixture(scope="module")
def reference():
    return json.loads(shared("reference/networks/tdn_r50.json").read_text())


@pytest.mark.parametrize(("segments", "prefix"), [(8, "module."), (16, "")])
def test_converted_weights_reproduce_the_authors_outputs(cli, tmp_path, reference, segments, prefix):
    state = {prefix + key: value for key, value in reference_state(reference).items()}
    torch.save({"state_dict": state, "epoch": 3, "best_prec1": 1.5}, tmp_path / "tdn.pth.tar")
    command = ["convert", "tdn_svw", tmp_path / "tdn.pth.tar", "--out", tmp_path / "tdn.safetensors"]
    assert "--segments" in cli(*command).err
    assert cli(*command, "--segments", segments).status == 0

    case, model = (
        reference["cases"][f"segments_{segments}"],
        vidtoolbox.load(tmp_path / "tdn.safetensors", "cpu").fast_model,
    )
    frames = torch.from_numpy(np.random.RandomState(0).uniform(-2, 2, case["input_shape"]).astype(np.float32))
    with torch.inference_mode():
        features = model.backbone(frames.flatten(0, 1).transpose(0, 1)[None])["segments"]
        assert relative_error(features[0, :64].T, case["features_first_64"]) < 1e-4
        assert relative_error(model.heads["action"](features)[0], case["logits"]) < 1e-4

    other = vidtoolbox.load(tmp_path / "tdn.safetensors", options={"model.backbone.num_segments": 24 - segments})
    assert other.model.backbone.short_term.weights.tolist() == ([0.5, 0.5] if segments == 8 else [0.75, 0.25])


def test_checkpoints_that_do_not_fit_are_refused(tmp_path, reference):
    state = {key: torch.zeros(shape) for key, shape in reference["keys"].items()}
    faults = {
        "March 2021": state | {"base_model.conv1_temp1.weight": torch.zeros(1)},
        "1 missing": {key: value for key, value in state.items() if key != "base_model.layer3_bak.2.shift.conv.weight"},
        "1 of another shape": state | {"base_model.conv1_5.0.weight": torch.zeros(64, 3, 7, 7)},
    }
    for cause, faulty in faults.items():
        torch.save(faulty, tmp_path / "faulty.pth")
        with pytest.raises(WeightsError, match=cause):
            TDN(pretrained=str(tmp_path / "faulty.pth")).init_weights()


def test_the_parameter_count_is_the_authors_without_their_conv_biases():
    backbone = TDN()
    biased = [m for name, m in backbone.named_modules() if isinstance(m, torch.nn.Conv2d) and "temporal" not in name]
    biases = sum(conv.out_channels for conv in biased) - 64  # the difference stem has none
    unused_stem = 64 * 3 * 7 * 7 + 64
    assert sum(parameter.numel() for parameter in backbone.parameters()) + biases in (
        24_054_048,
        24_054_048 - unused_stem,
    )


def test_imagenet_weights_start_both_paths(tmp_path):
    names = {"stem.conv": "conv1", "stem.norm": "bn1", "first.conv": "conv1", "first.norm": "bn1", "last.conv": "conv2"}
    names |= {"last.norm": "bn2", "shortcut.conv": "downsample.0", "shortcut.norm": "downsample.1"}
    names |= {f"stages.{n}": f"layer{n + 1}" for n in range(4)}
    resnet = {"fc.weight": torch.zeros(1000, 512)}
    for key, value in list(TDN(18, **PLAIN).state_dict().items())[2:]:
        for ours, theirs in names.items():
            key = key.replace(ours, theirs)
        resnet[key] = value
    safetensors.torch.save_file(resnet, tmp_path / "resnet.safetensors")
    backbone = TDN(18, pretrained=str(tmp_path / "resnet.safetensors"))
    backbone.init_weights()
    assert torch.equal(backbone.stages[3][1].last.conv.weight, resnet["layer4.1.conv2.weight"])
    assert torch.equal(backbone.short_term.stage[0].first.conv.weight, resnet["layer1.0.conv1.weight"])
    assert torch.allclose(backbone.short_term.stem.conv.weight[:, 7], resnet["conv1.weight"].mean(1))
    with pytest.raises(WeightsError, match="missing"):
        TDN(34, pretrained=str(tmp_path / "resnet.safetensors")).init_weights()


@pytest.mark.parametrize(
    "settings",
    [
        *({"depth": depth} for depth in (18, 34, 50, 101)),
        *({part: False} for part in PLAIN),
        dict(num_segments=1),
        dict(short_term_fusion="gate", long_term_fusion="add"),
    ],
)
def test_every_variant_keeps_the_contract(settings):
    testing.check_backbone({"type": "TDN", "depth": 18, "width": 8, "num_segments": 3, **settings}, crop_size=45)


@pytest.mark.slow
@pytest.mark.training
def test_only_the_temporal_parts_tell_a_video_from_its_reversal(tmp_path):
    rng = np.random.default_rng(0)
    for subset, count in (("train", 12), ("val", 8)):
        for number in range(count):
            frames = render(rng.uniform(0, 64, 2) + np.arange(20)[:, None] * [2.5, 0], rng)
            for label, order in (("forward", frames), ("backward", frames[::-1])):
                write_video(tmp_path / subset / label / f"{number}.mp4", order, np.arange(21) / FPS, quality=0)
    # Four segments of 20 frames are sampled symmetrically, so a network blind to order scores a pair alike.
    options = {"train_cfg.max_iters": 150, "model.backbone.num_segments": 4, "model.sampling.test_clips": 1}
    assert vidtoolbox.train("tdn_tiny", tmp_path, tmp_path / "tdn", options)["top1"] >= 0.9
    options |= {f"model.backbone.{part}": False for part in PLAIN}
    assert vidtoolbox.train("tdn_tiny", tmp_path, tmp_path / "tsn", options)["top1"] == 0.5
