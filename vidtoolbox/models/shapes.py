"""What backbones and necks say of their outputs, so that no config repeats a channel count."""

from collections.abc import Mapping

from vidtoolbox.errors import require, suggest

Shape = tuple[int, ...]
"""A tensor's sizes without the batch, channels first: (C,), (C, time) or (C, time, height, width)."""

Shapes = Mapping[str, Shape]

ANY_LENGTH = -1
"""The size of a time axis that follows the video."""


def shape_of(name: str, shapes: Shapes, reader: object, dimensions: int | None = None) -> Shape:
    """The shape of the output that `reader` wants, or an error that lists those there are."""
    offered = ", ".join(f"{key} {tuple(shape)}" for key, shape in shapes.items())
    wants = f"{type(reader).__name__} reads the output {name!r}"
    require(name in shapes, f"{wants}, which is missing. {suggest(name, shapes)} The outputs are {offered}.")
    require(
        dimensions in (None, len(shapes[name])),
        f"{wants} and needs {dimensions} dimensions, but its shape is {shapes[name]}. The outputs are {offered}.",
    )
    return tuple(shapes[name])
