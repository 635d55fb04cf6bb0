"""The small network that the streams of flow and of pictures each train."""

import torch
from torch import Tensor, nn

from vidtoolbox.errors import require_count
from vidtoolbox.models.backbones.resnet import ConvNorm
from vidtoolbox.models.streams.base import Adapter


class MapEncoder(Adapter):
    """Four convolutions on a step's `inputs` maps, and then the mean and the maximum over the frame."""

    def __init__(self, inputs: int, channels: int, width: int) -> None:
        super().__init__()
        require_count(channels=channels)
        sizes = [inputs, channels, 2 * channels, 4 * channels, 4 * channels]
        self.layers = nn.Sequential(
            *(
                ConvNorm(sizes[number], sizes[number + 1], 3, stride, relu=True)
                for number, stride in enumerate((2, 2, 2, 1))
            )
        )
        self.project = nn.Linear(8 * channels, width)

    def embed(self, steps: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, grid, grid, ...) to (batch, steps, width). The further axes hold the maps."""
        if not self.training:
            return self._embed(steps.flatten(0, 1)).unflatten(0, (-1, mask.shape[1]))
        # Padding would cost time and skew the BatchNorms. The real steps are copied once, already channels last.
        embedded = self._embed(torch.cat([own if real.all() else own[real] for own, real in zip(steps, mask)]))
        return embedded.new_zeros(*mask.shape, embedded.shape[1]).masked_scatter(mask[..., None], embedded)

    def _embed(self, steps: Tensor) -> Tensor:
        maps = self.layers(steps.flatten(3).permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last))
        return self.project(torch.cat([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=1))
