"""Tasks: which labels a model learns from, and how its results are judged and shown. They need no torch."""

from vidtoolbox.tasks.base import Review, Table, Task, task_named, tasks_for, tasks_that_fit
from vidtoolbox.tasks.classify import Classify
from vidtoolbox.tasks.detect import Detect
from vidtoolbox.tasks.segment import Segment
from vidtoolbox.tasks.spot import Spot

__all__ = [
    "Classify",
    "Detect",
    "Review",
    "Segment",
    "Spot",
    "Table",
    "Task",
    "task_named",
    "tasks_for",
    "tasks_that_fit",
]
