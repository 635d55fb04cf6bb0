"""norm_cfg, act_cfg and norm_eval."""

import pytest
import torch
from helpers import relative_error
from safetensors.torch import save_file

from vidtoolbox import testing
from vidtoolbox.errors import ConfigError
from vidtoolbox.models import fast
from vidtoolbox.registry import MODELS

BACKBONES = [
    dict(type="TDN", depth=18, width=8, num_segments=2),
    dict(type="C3D", widths=[8] * 5, fc_width=8, batch_norm=True),
]
LAYERS = [
    dict(norm_cfg=dict(type="SyncBN")),
    dict(norm_cfg=dict(type="GN", num_groups=4)),
    dict(norm_cfg=dict(type="BN"), act_cfg=dict(type="GELU")),
]


@pytest.mark.parametrize("backbone", BACKBONES, ids=["TDN", "C3D"])
@pytest.mark.parametrize("layers", LAYERS, ids=["SyncBN", "GN", "GELU"])
def test_other_layers_keep_the_keys_and_agree_with_the_fast_path(backbone, layers, tmp_path):
    testing.check_backbone(backbone | layers)
    plain = MODELS.build(backbone, crop_size=32).eval()
    save_file({f"backbone.{key}": value for key, value in plain.state_dict().items()}, tmp_path / "plain.safetensors")
    other = MODELS.build(backbone | layers | {"pretrained": str(tmp_path / "plain.safetensors")}, crop_size=32).eval()
    other.init_weights()
    assert all(value.equal(plain.get_parameter(key)) for key, value in other.named_parameters())
    clips = torch.randn(2, 3, plain.layout.frames, 32, 32)
    with torch.no_grad():
        usual, own, quick = (network(clips)["features"] for network in (plain, other, fast.for_inference(other)))
    assert relative_error(quick, own) < 1e-4
    assert own.equal(usual) == (layers["norm_cfg"]["type"] == "SyncBN")


def test_frozen_batch_norm_does_not_change():
    frozen = dict(norm_cfg=dict(type="BN", requires_grad=False), norm_eval=True)
    network = MODELS.build(BACKBONES[0] | frozen)
    fast.for_training(network).train()(torch.randn(2, 3, 10, 32, 32))["features"].sum().backward()
    assert (network.stem.norm.running_mean.any(), network.stem.norm.weight.grad) == (False, None)
    assert network.stem.conv.weight.grad.any()


def test_an_unknown_layer_is_named():
    with pytest.raises(ConfigError, match="BatchNrm"):
        MODELS.build(BACKBONES[0] | dict(norm_cfg=dict(type="BatchNrm")))
