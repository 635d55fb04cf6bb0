"""Training windows from untrimmed videos, beside trimmed clips."""

from typing import Any

import numpy as np

from vidtoolbox.data.clip_dataset import FrameDataset
from vidtoolbox.data.dataset import Sample
from vidtoolbox.data.windows import SlidingWindows, WindowLabelling
from vidtoolbox.features.clip_stream import spread_over
from vidtoolbox.registry import DATASETS, Settings, construct
from vidtoolbox.structures import ClipLayout, Segments, VideoRecord
from vidtoolbox.video import VideoInfo


@DATASETS.register_module()
class WindowDataset(FrameDataset):
    """Every sliding window of the untrimmed videos, labelled by `labelling`, and each trimmed clip whole."""

    def __init__(
        self, windows: SlidingWindows, layout: ClipLayout, labelling: Settings | None = None, **frames: Any
    ) -> None:
        self.windows, self.layout = windows, layout
        self.labelling = construct(WindowLabelling, labelling or {}, "labelling")
        super().__init__(**frames)
        tables = [
            self._trimmed(record, info) if record.trimmed or record.label is not None else self._slid(record, info)
            for record, info in zip(self.records, self.store.infos)
        ]
        self.table = {name: np.concatenate([table.fields[name] for table in tables]) for name in tables[0].fields}
        self.frame_spans = self.table.pop("frames")
        self.labels = self.table["label"]
        self.videos = np.repeat(np.arange(len(tables)), [len(table) for table in tables])

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        clip, label = self.augmented(index, spread_over(self.frame_spans[index : index + 1], self.layout)[0], rng)
        labels = {name: values[index] for name, values in self.table.items()}
        if label != labels["label"]:  # mirrored into another class
            labels |= {"label": label, "action_label": label}
        return clip, labels

    def _slid(self, record: VideoRecord, info: VideoInfo) -> Segments:
        first, last = info.frames_at(np.array(record.within or (0, info.duration)) - (0, 1e-4))
        spans = first + self.windows.over(last + 1 - first)
        actions, background = self.actions_of(record, info.duration), len(self.class_names)
        ambiguous = np.array(record.untaught).reshape(-1, 2).clip(0, info.duration)
        table = self.labelling(info.edges[spans], actions[actions.label < background], ambiguous, background)
        spans = spans[table.fields["window"]]
        return table.replace(frames=spans, window=info.edges[spans])

    def _trimmed(self, record: VideoRecord, info: VideoInfo) -> Segments:
        clips = self.actions_of(record, info.duration)
        if record.label is not None:
            clips = Segments(segment=np.array([[0, info.duration]]), label=np.array([self.class_index[record.label]]))
        first, last = info.frames_at(clips.segment[:, 0]), info.frames_at(clips.segment[:, 1] - 1e-4)
        is_action = (clips.label < len(self.class_names)).astype(np.float64)
        return Segments(
            frames=np.stack([first, np.maximum(last, first) + 1], axis=1),
            window=clips.segment,
            label=clips.label,
            overlap=is_action,
            actionness=is_action,
            action=clips.segment,
            action_label=clips.label,
        )
