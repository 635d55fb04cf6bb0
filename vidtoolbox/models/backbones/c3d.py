"""C3D (Tran, Bourdev, Fergus, Torresani and Paluri, ICCV 2015)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.errors import WeightsError, require, require_share
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.layers import exchange_layers
from vidtoolbox.models.importers import c3d
from vidtoolbox.models.weights import State
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import ClipLayout

Triple = tuple[int, int, int]

_LAYERS: dict[str, tuple[Triple, Triple] | None] = {  # the kernel and padding of the pool after each convolution
    "conv1": ((1, 2, 2), (0, 0, 0)),
    "conv2": ((2, 2, 2), (0, 0, 0)),
    "conv3a": None,
    "conv3b": ((2, 2, 2), (0, 0, 0)),
    "conv4a": None,
    "conv4b": ((2, 2, 2), (0, 0, 0)),
    "conv5a": None,
    "conv5b": ((2, 2, 2), (0, 1, 1)),  # padded, as the public weights expect; ceil mode would pool other windows
}


class ConvPool(nn.Module):
    """A 3x3x3 convolution, BatchNorm if asked for, ReLU, and a max pool if there is one."""

    def __init__(self, inputs: int, outputs: int, batch_norm: bool, pool: tuple[Triple, Triple] | None) -> None:
        super().__init__()
        self.conv = nn.Conv3d(inputs, outputs, 3, padding=1, bias=not batch_norm)
        self.norm = nn.BatchNorm3d(outputs) if batch_norm else nn.Identity()
        self.pool = nn.MaxPool3d(pool[0], padding=pool[1]) if pool else nn.Identity()
        self.activation: nn.Module | None = None  # in place of the ReLU

    def forward(self, x: Tensor) -> Tensor:
        if self.activation is not None:
            return self.pool(self.activation(self.norm(self.conv(x))))
        return self.pool(self.norm(self.conv(x))).relu()  # ReLU commutes with the pool, and has less to do after it


@MODELS.register_module()
class C3D(Backbone):
    """Eight 3-D convolutions and two dense layers. `pretrained` is a path or URL in any public layout.

    Outputs: pool1 to pool5, conv5 (the same as pool5), fc6, and fc7 (the same as features).
    `norm_cfg` and `act_cfg` are mmcv's, for the layers after each convolution.
    """

    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 512, 512),
        fc_width: int = 4096,
        batch_norm: bool = False,
        dropout: float = 0.5,
        frames: int = 16,
        crop_size: int = 112,
        pixel_mean: Sequence[float] = c3d.MMACTION_MEAN,
        pixel_std: Sequence[float] = (1, 1, 1),
        norm_cfg: Settings | None = None,
        act_cfg: Settings | None = None,
        **base: Any,
    ) -> None:
        super().__init__(pixel_mean=pixel_mean, pixel_std=pixel_std, **base)
        require(len(widths) == 5, f"C3D has five stages, so widths are five numbers, not {widths}.")
        require(min(frames, crop_size) >= 16, f"C3D needs 16 frames of 16 px or more, not {frames} of {crop_size} px.")
        require_share(dropout=dropout)
        self.layout, self.dropout, self.has_norm_cfg = ClipLayout(frames), dropout, norm_cfg is not None
        self.layers = nn.ModuleDict()
        shape: tuple[int, ...] = (3, frames, crop_size, crop_size)
        pooled = {}
        for name, pool in _LAYERS.items():
            width, sides = widths[int(name[4]) - 1], shape[1:]
            self.layers[name] = ConvPool(shape[0], width, batch_norm, pool)
            if pool:
                sides = tuple((side + 2 * padding) // kernel for side, kernel, padding in zip(sides, *pool))
                pooled[f"pool{name[4]}"] = (width, *sides)
            shape = (width, *sides)
        exchange_layers(list(self.layers.values()), norm_cfg, act_cfg)
        self.fc6 = nn.Linear(shape[0] * shape[1] * shape[2] * shape[3], fc_width)
        self.fc7 = nn.Linear(fc_width, fc_width)
        self.shapes = {**pooled, "conv5": shape, **dict.fromkeys(("fc6", "fc7", "features"), (fc_width,))}

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        x, outputs = clips, {}
        for name, layer in self.layers.items():
            x = outputs[f"pool{name[4]}"] = layer(x)
        fc6 = self.fc6(x.flatten(1)).relu()
        fc7 = self.fc7(F.dropout(fc6, self.dropout, self.training)).relu()
        return {**outputs, "conv5": x, "fc6": fc6, "fc7": fc7, "features": fc7}

    def init_weights(self) -> None:
        if self.pretrained is None:
            for module in self.modules():
                if isinstance(module, nn.Conv3d):
                    nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
                    if module.bias is not None:
                        nn.init.zeros_(module.bias)
        elif "://" not in self.pretrained and not Path(self.pretrained).expanduser().is_file():
            raise WeightsError(
                f"This config starts from Sports-1M weights, and there are none at {self.pretrained}. Download "
                "c3d_sports1m_pretrain_20201016-dcc47ddc.pth from MMAction2's model zoo, or use c3d.pickle, and give "
                "its path or URL: --cfg-options model.backbone.pretrained=PATH. "
                "To train from scratch instead: --cfg-options model.backbone.pretrained=None."
            )
        super().init_weights()

    def translate(self, foreign: State) -> tuple[State, State]:
        state, classifier = c3d.translate(foreign)
        fresh_norms = {key: value for key, value in self.state_dict().items() if ".norm." in key and self.has_norm_cfg}
        return fresh_norms | state, classifier
