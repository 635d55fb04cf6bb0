"""What `check` says of a data set."""

from collections import Counter
from dataclasses import asdict
from statistics import median
from typing import Any

from vidtoolbox.annotations.checks import annotation_problems, video_problems
from vidtoolbox.ops import spans
from vidtoolbox.structures import SUBSETS, Annotations
from vidtoolbox.video import VideoInfo
from vidtoolbox.video.survey import survey


def summarise(annotations: Annotations) -> dict[str, Any]:
    found = survey([record.path for record in annotations.records])
    infos = [info for info in found if isinstance(info, VideoInfo)]
    subsets = {name or "no split": records for name in (*SUBSETS, None) if (records := annotations.subset(name))}
    counts = {
        name: Counter(label for record in records for label in record.labels) for name, records in subsets.items()
    }
    problems = annotation_problems(annotations) + video_problems(annotations, found)
    return {
        "videos": {name: len(records) for name, records in subsets.items()},
        "classes": {label: {name: counts[name][label] for name in subsets} for label in annotations.class_names},
        "video_seconds": _spread([info.duration for info in infos]),
        "segment_seconds": _spread([a.end - a.start for record in annotations.records for a in record.actions]),
        "unknown_seconds": _spread(
            [
                info.duration - spans.total(spans.outside(record.unknown, 0, info.duration))
                for record, info in zip(annotations.records, found)
                if record.unknown and isinstance(info, VideoInfo)
            ]
        ),
        "sizes": _commonest_first([f"{info.width}x{info.height}" for info in infos if info.width]),
        "frame_rates": _commonest_first([f"{round(info.usual_fps, 2):g}" for info in infos]),
        "problems": [asdict(p) for p in sorted(problems, key=lambda p: (not p.is_error, p.kind, p.message))],
    }


def _spread(values: list[float]) -> dict[str, float]:
    if not values:
        return {}
    spread = {"min": min(values), "median": median(values), "max": max(values), "total": sum(values)}
    return {name: round(value, 3) for name, value in spread.items()}


def _commonest_first(values: list[str]) -> dict[str, int]:
    return dict(Counter(sorted(values)).most_common())
