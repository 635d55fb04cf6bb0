"""Other norms and activations in a backbone, from mmcv's builders. mmcv is imported only if one is asked for."""

import math
from collections.abc import Mapping
from typing import Any

from torch import nn

from vidtoolbox.errors import ConfigError, require
from vidtoolbox.registry import Settings


def exchange_layers(units: list[Any], norm_cfg: Settings | None, act_cfg: Settings | None) -> None:
    """Each unit has a `conv`, a `norm`, and an `activation` that is None for its own ReLU. Names stay as they are."""
    for name, settings in (("norm_cfg", norm_cfg), ("act_cfg", act_cfg)):
        require(
            settings is None or (isinstance(settings, Mapping) and "type" in settings), f"{name} is dict(type=...)."
        )
    try:
        for unit in units:
            if norm_cfg is not None:
                unit.norm = _norm(norm_cfg, unit.conv)
            if act_cfg is not None and act_cfg["type"] != "ReLU" and getattr(unit, "relu", True):
                from mmcv.cnn import build_activation_layer

                unit.activation = build_activation_layer(dict(act_cfg))
    except (KeyError, TypeError, AssertionError) as error:
        raise ConfigError(f"mmcv cannot build norm_cfg={norm_cfg} and act_cfg={act_cfg}: {error}") from error


def _norm(settings: Settings, conv: nn.Conv2d | nn.Conv3d) -> nn.Module:
    from mmcv.cnn import build_norm_layer

    fitted = dict(settings)
    if settings["type"] in ("BN", "BN2d", "BN3d", "IN", "IN2d", "IN3d"):
        fitted["type"] = f"{settings['type'][:2]}{len(conv.kernel_size)}d"
    if settings["type"] == "GN":  # TDN has layers of only a few channels
        fitted["num_groups"] = math.gcd(settings.get("num_groups", 32), conv.out_channels)
    return build_norm_layer(fitted, conv.out_channels)[1]


def is_foldable(unit: Any) -> bool:
    """Whether the fast paths know its norm and its activation."""
    is_batch_norm = type(unit.norm) in (nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)
    has_statistics = is_batch_norm and unit.norm.track_running_stats
    return unit.activation is None and (has_statistics or isinstance(unit.norm, nn.Identity))
