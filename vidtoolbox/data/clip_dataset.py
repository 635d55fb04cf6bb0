"""Training clips from labelled videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidtoolbox.data.dataset import Sample, TrainingSet
from vidtoolbox.data.frame_sampling import FrameSampler
from vidtoolbox.data.frame_store import FrameStore
from vidtoolbox.data.mmcv_transforms import build_transform
from vidtoolbox.data.transforms import Clip, Transform, WarpTransform
from vidtoolbox.data.warp import Undrawn, Warp
from vidtoolbox.features.preprocessing import Preprocessing, check_resize
from vidtoolbox.registry import DATASETS, Settings
from vidtoolbox.structures import VideoRecord
from vidtoolbox.video import Resize


class FrameDataset(TrainingSet):
    """Decodes at `resize` (by default the model's), runs the `pipeline`, and cuts the centre of what is left."""

    leaves_warps_undrawn = False
    """Set by the loader, where a GPU draws the warps at the end of the pipeline."""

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
            build_transform(step, crop_size=preprocessing.crop, class_names=class_names) for step in pipeline
        ]
        self.store = FrameStore([record.path for record in records], resize, reader)

    def augmented(self, index: int, frames: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray | Undrawn, int]:
        """The clip of these frames of a sample's video, and its label."""
        clip = Clip(self.store.read(int(self.videos[index]), frames), int(self.labels[index]))
        steps, undrawn = list(self.pipeline), list[Transform]()
        while self.leaves_warps_undrawn and steps and type(steps[-1]).__call__ is WarpTransform.__call__:
            undrawn.insert(0, steps.pop())
        for transform in steps:
            clip = transform(clip, rng)
        if not self.leaves_warps_undrawn:
            return self.preprocessing.views(clip.frames)[-1], clip.label
        return self._undrawn(clip, undrawn, rng)

    def _undrawn(self, clip: Clip, transforms: Sequence[Any], rng: np.random.Generator) -> tuple[Undrawn, int]:
        frames, warp, label = clip.frames, Warp.identity(*clip.frames.shape[1:3]), clip.label
        for transform in transforms:
            step, label = transform.choose(Warp.identity(*warp.size), label, rng)
            if step.needs_averaging:  # which a GPU's sampling lacks. Drawn here, it also leaves far less to send
                frames, warp = step.cut(warp.cut(frames).draw()).draw(), Warp.identity(*step.size)
            else:
                warp = warp.then(step)
        side = self.preprocessing.crop
        return warp.crop(*self.preprocessing.corners(*warp.size)[-1], side, side, side).cut(frames), label


@DATASETS.register_module()
class ClipDataset(FrameDataset):
    """One clip from each labelled video."""

    def __init__(self, sampling: FrameSampler, **frames: Any) -> None:
        super().__init__(**frames)
        self.sampling = sampling
        self.label_whole_videos()

    def sample(self, index: int, rng: np.random.Generator) -> Sample:
        info = self.store.infos[index]
        clip, label = self.augmented(index, self.sampling.train(len(info), rng), rng)
        return clip, self.whole_clip_labels(index, label, info.duration)
