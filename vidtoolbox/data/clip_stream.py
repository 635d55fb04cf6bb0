"""Many clips from one pass over a video."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from vidtoolbox.data.preprocessing import Preprocessing
from vidtoolbox.video import VideoReader


def stream_clips(
    video: VideoReader, indices: np.ndarray, preprocessing: Preprocessing, batch_size: int, pinned: bool = False
) -> Iterator[Tensor]:
    """Batches (clips, crops, frames, height, width, 3) of the clips with these (N, frames) `indices`.

    Each frame is decoded once, in order, and held only until the last clip that needs it. A GPU takes `pinned`
    batches while it works on the one before.
    """
    wanted = np.unique(indices)
    last_use = np.zeros(len(video), dtype=np.int64)
    np.maximum.at(last_use, indices, np.arange(len(indices))[:, None])
    decoded = zip(wanted.tolist(), video.stream(wanted, video.info.size_after(preprocessing.resize)))
    held: dict[int, list[np.ndarray]] = {}
    newest = -1
    for begin in range(0, len(indices), batch_size):
        clips = indices[begin : begin + batch_size]
        crop = preprocessing.crop
        shape = (len(clips), preprocessing.crops, clips.shape[1], crop, crop, 3)
        batch = torch.empty(shape, dtype=torch.uint8, pin_memory=pinned)
        pixels = batch.numpy()
        for row, clip in enumerate(clips.tolist()):
            for position, number in enumerate(clip):
                while newest < number:
                    newest, frame = next(decoded)
                    held[newest] = [np.ascontiguousarray(view) for view in preprocessing.views(frame)]
                for crop_number, view in enumerate(held[number]):
                    pixels[row, crop_number, position] = view
            for number in set(clip):
                if last_use[number] == begin + row:
                    del held[number]
        yield batch
