"""Annotation formats. Each is a small reader, and all give the same records."""

from vidtoolbox.annotations import activitynet, folders, kth, lists, mpii, msr2, svw, table, thumos14, ucf  # noqa: F401
from vidtoolbox.annotations.base import AnnotationFormat, read_text
from vidtoolbox.annotations.finder import VideoFinder
from vidtoolbox.annotations.reading import read_annotations

__all__ = ["AnnotationFormat", "VideoFinder", "read_annotations", "read_text"]
