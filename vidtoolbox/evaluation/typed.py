"""The metrics of the built-in tasks, for type checkers. Each key is there only for the tasks that have it."""

from typing import Any, TypedDict


class Rates(TypedDict):
    actions: int
    found: int
    false_alarms: int
    precision: float
    recall: float
    f1: float
    false_alarms_per_hour: float | None


class AtThreshold(Rates):
    threshold: float
    seconds: float
    best_f1: float
    per_class: dict[str, Rates]


class Metrics(TypedDict, total=False):
    top1: float
    top5: float
    mean_class_accuracy: float
    confusion_matrix: dict[str, list[Any]]
    mAP: Any  # by tIoU or tolerance; one number for videos with several labels
    average_mAP: float
    AUC: float
    median_error_frames: float | None
    PCE: float
    frame_accuracy: float
    edit: float
    F1: Any  # by IoU; one number for videos with several labels
    frame_mAP: float
    per_class: dict[str, Any]
    at_threshold: AtThreshold
    classes_without_truth: list[str]
    videos: int
    trained_on: int
    failed_videos: list[str]
    subset: str
    cross_validation: "Metrics"
    folds: list["Metrics"]
    interval: dict[str, list[float]]
    groups: int
