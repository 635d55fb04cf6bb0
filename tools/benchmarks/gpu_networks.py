"""Clips a second on a GPU: ours, and the plain network with the loader that is usual elsewhere.

Plain is float32 and channels first, with torch's defaults, which allow TF32 in convolutions. Its workers decode every
sample with our reader, augment and normalise it, and hand over pinned float32.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import torch
from measuring import seconds
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import vidtoolbox
from vidtoolbox.config import load_config
from vidtoolbox.data import ClipDataset, ShuffleSampler
from vidtoolbox.engine.batches import on_device
from vidtoolbox.engine.loader import BatchPlan, LoaderSettings, build_loader, start_worker, worker_count
from vidtoolbox.features.clip_stream import stream_clips
from vidtoolbox.models import ClipLabels, fast
from vidtoolbox.structures import VideoRecord

Rates = tuple[float, float]
"""Plain, then ours."""


def timed(work: Callable[[], Any], repeats: int, warm_up: int = 3) -> float:
    def finished() -> None:
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    return seconds(finished, repeats, warm_up)


class UsualSamples(Dataset):
    """`clips(number)` gives uint8 (clips, frames, height, width, 3)."""

    def __init__(self, clips: Callable[[int], np.ndarray], count: int, backbone: Any) -> None:
        self.clips, self.count = clips, count
        self.mean, self.std = (values.cpu().view(3, 1, 1, 1) for values in (backbone.pixel_mean, backbone.pixel_std))

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> Tensor:
        clips = torch.from_numpy(np.ascontiguousarray(self.clips(number))).permute(0, 4, 1, 2, 3)
        return clips.contiguous().float().sub_(self.mean).div_(self.std)


class Comparison:
    """One of `inputs.MODELS`, a classifier, in both forms."""

    def __init__(self, folder: Path, name: str, device: torch.device) -> None:
        self.config, self.device = load_config(*inputs.MODELS[name]), device
        self.predictor = vidtoolbox.load(inputs.model(folder, name), str(device))
        self.model: Any = self.predictor.model
        self.plain: Any = vidtoolbox.load(inputs.model(folder, name), str(device)).model.backbone
        for weight in self.plain.parameters():
            weight.data = weight.data.contiguous()

    def network(self, batch_size: int, learn: bool) -> Rates:
        """On a batch that is on the device already."""
        side = self.model.front_end.preprocessing.crop
        shape = (batch_size, self.plain.layout.frames, side, side, 3)
        frames = torch.randint(0, 256, shape, dtype=torch.uint8, device=self.device)
        clips = self.plain.normalize(frames).contiguous()
        plain, ours = self._steps(learn)
        return batch_size / timed(lambda: plain(clips), 9), batch_size / timed(lambda: ours(frames), 9)

    def training(self, video: Path, batch_size: int, steps: int, workers: int | None = None) -> Rates:
        """From the second epoch on."""
        context = {key: value for key, value in self.model.front_end.dataset(ClipLabels)[1].items() if key != "layout"}
        count, settings = 3 * steps * batch_size, LoaderSettings(batch_size, workers)
        records = [VideoRecord("video", video, label="a")]
        samples, uncached = (
            ClipDataset(records=records, class_names=["a"], **context, **self.config.train_dataloader.dataset)
            for _ in range(2)
        )
        samples.sample(0, np.random.default_rng(0))
        uncached.store.keys.clear()
        samples.videos = samples.labels = np.zeros(count, dtype=np.int64)  # the one video stands for all
        samples.records, samples.store.infos = records * count, samples.store.infos * count
        usual = self._usual_loader(lambda n: uncached.sample(0, np.random.default_rng(n))[0][None], count, settings)
        plan = BatchPlan(ShuffleSampler(samples.labels, ["a"]), batch_size, seed=0)
        loader = (
            on_device(batch, self.device)["inputs"] for batch in build_loader(samples, plan, settings, self.device, {})
        )

        def rate(step: Callable[[Tensor], None], batches: Iterable[Tensor]) -> float:
            going = iter(batches)  # the first steps start the workers, and use up what those have ready by then
            return steps * batch_size / timed(lambda: list(map(step, islice(going, steps))), 1, warm_up=1)

        plain, ours = self._steps(learn=True)
        return rate(plain, usual), rate(ours, loader)

    def inference(self, video: Path, count: int) -> Rates:
        """From `count` files to their scores, with the start of the workers."""

        def clips(_number: int) -> np.ndarray:
            with vidtoolbox.open_video(video) as opened:
                indices = self.model.front_end.sampling.test(len(opened))
                return next(stream_clips(opened, indices, self.model.front_end.preprocessing, len(indices)))[:, 0]

        plain, each = self._steps(learn=False)[0], self.model.front_end.sampling.test_clips
        settings = LoaderSettings(max(4 // each, 1))
        usual = timed(lambda: list(map(plain, self._usual_loader(clips, count, settings))), 1, warm_up=0)
        ours = timed(lambda: list(self.predictor.analyse_many([video] * count)), 1, warm_up=0)
        return count * each / usual, count * each / ours

    def _usual_loader(self, clips: Callable[[int], Any], count: int, settings: LoaderSettings) -> Iterable[Tensor]:
        loader = DataLoader(
            UsualSamples(clips, count, self.plain),
            settings.batch_size,
            num_workers=worker_count(settings, self.device),
            pin_memory=self.device.type == "cuda",
            worker_init_fn=start_worker,
        )
        return (batch.to(self.device, non_blocking=True).flatten(0, 1) for batch in loader)

    def _steps(self, learn: bool) -> tuple[Callable[[Tensor], None], Callable[[Tensor], None]]:
        """The plain one takes normalised clips, and ours frames."""
        twin = (fast.for_training(self.model) if learn else self.model.for_inference()).backbone

        def step_of(backbone: Any, prepare: Callable[[Tensor], Tensor]) -> Callable[[Tensor], None]:
            optimiser = torch.optim.SGD(backbone.train(learn).parameters(), 1e-9, momentum=0.9)

            def step(batch: Tensor) -> None:
                with torch.set_grad_enabled(learn):
                    loss = backbone(prepare(batch))["features"].mean()
                loss.item()
                if learn:
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()

            return step

        return step_of(self.plain, lambda clips: clips), step_of(twin, twin.normalize)
