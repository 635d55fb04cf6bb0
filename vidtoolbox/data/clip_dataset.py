"""Training clips from labelled videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.data.dataset import Sample, TrainingSet, whole_clip_labels
from vidtoolbox.data.frame_sampling import FrameSampler
from vidtoolbox.data.frame_store import FrameStore
from vidtoolbox.data.preprocessing import Preprocessing, check_resize
from vidtoolbox.data.transforms import Clip, Transform
from vidtoolbox.registry import DATASETS, TRANSFORMS, Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import Resize


class FrameDataset(TrainingSet):
    """Decodes at `resize` (by default the model's), runs the `pipeline`, and cuts the centre of what is left."""

    def __init__(
        self,
        records: Sequence[VideoRecord],
        class_names: Sequence[str],
        preprocessing: Preprocessing,
        reader: str | Settings = "pyav",
        resize: Resize = None,
        pipeline: Sequence[Settings] = (),
    ) -> None:
        super().__init__(records, class_names)
        resize = resize or preprocessing.resize
        check_resize(resize, preprocessing.crop)
        self.preprocessing = preprocessing
        self.pipeline = [
            TRANSFORMS.build_as(Transform, step, crop_size=preprocessing.crop, class_names=class_names)
            for step in pipeline
        ]
        self.store = FrameStore([record.path for record in records], resize, reader)

    def augmented(self, index: int, frames: np.ndarray, rng: np.random.Generator) -> Clip:
        clip = Clip(self.store.read(int(self.videos[index]), frames), int(self.labels[index]))
        for transform in self.pipeline:
            clip = transform(clip, rng)
        return Clip(self.preprocessing.views(clip.frames)[-1], clip.label)


@DATASETS.register_module()
class ClipDataset(FrameDataset):
    """One clip from each labelled video."""

    def __init__(self, sampling: FrameSampler, **frames: Any) -> None:
        super().__init__(**frames)
        self.sampling = sampling
        self.videos = np.arange(len(self.records))
        self.labels = np.array([self.class_index[str(record.label)] for record in self.records])

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        info = self.store.infos[index]
        clip = self.augmented(index, self.sampling.train(len(info), rng), rng)
        return clip.frames, whole_clip_labels(clip.label, info.duration)
