"""Writing predictions for other programs and for people."""

from vidtoolbox.outputs import labelling_tools, subtitles, tables, timeline  # noqa: F401
from vidtoolbox.outputs.base import Labelled, Writer, writer_for

__all__ = ["Labelled", "Writer", "writer_for"]
