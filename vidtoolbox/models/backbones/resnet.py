"""ResNet's building blocks, with a place for temporal modules after each block's first convolution."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

BLOCKS_BY_DEPTH = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}


class ConvNorm(nn.Module):
    """Convolution, BatchNorm and, if asked for, ReLU. The BatchNorm makes a bias needless."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, relu: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.relu = relu
        self.activation: nn.Module | None = None  # in place of the ReLU

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        # With a stride, torch's CPU gradient of a pointwise layer this narrow writes past the end of its buffer.
        if x.shape[1] < 8 and self.conv.kernel_size == (1, 1) and (stride := self.conv.stride[0]) > 1:
            x = self.norm(F.conv2d(x[:, :, ::stride, ::stride], self.conv.weight))
        else:
            x = self.norm(self.conv(x))
        if shortcut is not None:
            x = x.add_(shortcut)
        if self.activation is not None:
            return self.activation(x)
        return x.relu_() if self.relu else x


class Block(nn.Module):
    """A bottleneck, with its stride on the 3x3 convolution, or a basic block."""

    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool, temporal: nn.Module) -> None:
        super().__init__()
        self.channels = width * 4 if bottleneck else width
        self.first = ConvNorm(inputs, width, 1 if bottleneck else 3, 1 if bottleneck else stride, relu=True)
        self.temporal = temporal
        self.middle = ConvNorm(width, width, 3, stride, relu=True) if bottleneck else nn.Identity()
        self.last = ConvNorm(width, self.channels, 1 if bottleneck else 3, relu=True)
        reshapes = stride != 1 or inputs != self.channels
        self.shortcut = ConvNorm(inputs, self.channels, 1, stride) if reshapes else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.last(self.middle(self.temporal(self.first(x))), self.shortcut(x))


class Stage(nn.Sequential):
    """Stage `number` (1 to 4) of a ResNet whose stem has `stem_width` channels."""

    def __init__(
        self, depth: int, stem_width: int, number: int, temporal: Callable[[int], nn.Module] | None = None
    ) -> None:
        bottleneck, width = depth >= 50, stem_width * 2 ** (number - 1)
        channels = stem_width if number == 1 else width * 2 if bottleneck else width // 2
        blocks = []
        for position in range(BLOCKS_BY_DEPTH[depth][number - 1]):
            stride = 2 if number > 1 and position == 0 else 1
            blocks.append(Block(channels, width, stride, bottleneck, temporal(width) if temporal else nn.Identity()))
            channels = blocks[-1].channels
        super().__init__(*blocks)
        self.channels = channels
