"""On a GPU, backbones run in mixed precision. Heads stay in float32, so that scores keep their resolution."""

import torch
from torch import Tensor, nn

from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.c3d import C3D
from vidtoolbox.models.backbones.tdn import TDN
from vidtoolbox.models.fast.replay import Replayer, in_float32


def has_bfloat16(device: torch.device) -> bool:
    """bfloat16 has float32's range, so it needs no loss scaling. Older GPUs stay in float32."""
    return torch.cuda.get_device_capability(device)[0] >= 8


class _MixedPrecision(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        with torch.autocast(clips.device.type, torch.bfloat16, cache_enabled=False):
            return type(self.backbone).forward(self.backbone, clips)


def accelerate(twin: Backbone) -> Backbone:
    """Change a backbone's twin in place. Another's backbone may branch on its values, so only ours are replayed."""
    mixed = _MixedPrecision(twin)
    is_replayable = type(twin) in (C3D, TDN) and twin.pixel_mean.is_cuda
    twin.forward = Replayer(mixed) if is_replayable else lambda clips: in_float32(mixed(clips))  # type: ignore[method-assign, assignment]
    return twin
