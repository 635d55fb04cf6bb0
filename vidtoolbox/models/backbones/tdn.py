"""The Temporal Difference Network of Wang, Tong, Ji and Wu (CVPR 2021)."""

from collections import OrderedDict
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from vidtoolbox.errors import require, require_choice, require_count
from vidtoolbox.models.backbones.base import Backbone
from vidtoolbox.models.backbones.layers import exchange_layers
from vidtoolbox.models.backbones.resnet import BLOCKS_BY_DEPTH, ConvNorm, Stage
from vidtoolbox.models.backbones.temporal_difference import FUSIONS, LongTermMotion, ShortTermMotion, TemporalConv
from vidtoolbox.models.importers import resnet, tdn
from vidtoolbox.models.weights import State
from vidtoolbox.registry import MODELS, Settings
from vidtoolbox.structures import ClipLayout

_FRAMES = 5  # in each segment


@MODELS.register_module()
class TDN(Backbone):
    """ResNet with short-term and long-term temporal differences. With its three temporal parts off, it is TSN.

    `fusion_weights` weigh features and motion where S-TDM adds them; by default the authors' (0.5, 0.5) for 8 segments
    and (0.75, 0.25) otherwise. `pretrained` is an ImageNet ResNet, a checkpoint of the authors' or a model file.
    `norm_cfg` and `act_cfg` are mmcv's.
    """

    segments_setting = "num_segments"

    def __init__(
        self,
        depth: int = 50,
        num_segments: int = 8,
        width: int = 64,
        short_term: bool = True,
        long_term: bool = True,
        temporal_conv: bool = True,
        short_term_fusion: str = "add",
        long_term_fusion: str = "gate",
        fusion_weights: tuple[float, float] | None = None,
        crop_size: int = 224,
        norm_cfg: Settings | None = None,
        act_cfg: Settings | None = None,
        **base: Any,
    ) -> None:
        super().__init__(**base)
        require_choice("depth", depth, BLOCKS_BY_DEPTH)
        require_choice("short_term_fusion", short_term_fusion, FUSIONS)
        require_choice("long_term_fusion", long_term_fusion, FUSIONS)
        require_count(num_segments=num_segments, width=width)
        require(fusion_weights is None or len(fusion_weights) == 2, "fusion_weights are two numbers.")
        self.layout = ClipLayout(num_segments, _FRAMES if short_term else 1)

        def temporal(channels: int) -> nn.Module:
            parts: OrderedDict[str, nn.Module] = OrderedDict()
            if long_term:
                parts["long_term"] = LongTermMotion(channels, num_segments, long_term_fusion)
            if temporal_conv:
                parts["conv"] = TemporalConv(channels, num_segments)
            return nn.Sequential(parts)

        weights = fusion_weights or ((0.5, 0.5) if num_segments == 8 else (0.75, 0.25))
        self.stem = ConvNorm(3, width, 7, stride=2, relu=True)
        self.short_term = ShortTermMotion(depth, width, _FRAMES, short_term_fusion, weights) if short_term else None
        stages = [Stage(depth, width, number, temporal if number > 1 else None) for number in (1, 2, 3, 4)]
        self.stages = nn.ModuleList(stages)
        exchange_layers([unit for unit in self.modules() if isinstance(unit, ConvNorm)], norm_cfg, act_cfg)

        sides = [-(-crop_size // stride) for stride in (4, 8, 16, 32)]
        self.shapes = {
            **{f"stage{n + 1}": (stages[n].channels, num_segments, side, side) for n, side in enumerate(sides)},
            "segments": (stages[-1].channels, num_segments),
            "features": (stages[-1].channels,),
        }

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        segments = self.layout.segments
        frames = clips.permute(0, 2, 3, 4, 1).unflatten(1, (segments, -1)).flatten(0, 1)  # (N, frames, H, W, 3)
        middle = frames[:, frames.shape[1] // 2].contiguous().permute(0, 3, 1, 2)
        x = F.max_pool2d(self.stem(middle), 3, 2, 1)
        first, *later = self.stages
        if self.short_term is None:
            x = first(x)
        else:
            early, late = self.short_term(frames)
            x = self.short_term.fuse(first(self.short_term.fuse(x, early)), late)
        maps = [x]
        for stage in later:
            maps.append(stage(maps[-1]))
        outputs = {f"stage{n}": x.unflatten(0, (-1, segments)).transpose(1, 2) for n, x in enumerate(maps, 1)}
        pooled = maps[-1].mean(dim=(2, 3)).unflatten(0, (-1, segments)).transpose(1, 2)
        return {**outputs, "segments": pooled, "features": pooled.mean(dim=2)}

    def init_weights(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        super().init_weights()

    def translate(self, foreign: State) -> tuple[State, State]:
        if any(key.startswith("base_model.") for key in foreign):
            return tdn.translate(foreign, self.state_dict())
        return resnet.translate(foreign, self.state_dict()), {}
