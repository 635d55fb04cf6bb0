"""Checks of the parts that are not networks."""

import json
import pickle
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vidtoolbox.annotations import read_annotations
from vidtoolbox.data import UNLABELLED, Clip, FrameSampler, Sampler
from vidtoolbox.data.mmcv_transforms import build_transform
from vidtoolbox.errors import DataError, VideoError
from vidtoolbox.evaluation import Comparison, Metric
from vidtoolbox.postprocess import PostProcessor
from vidtoolbox.registry import DATA_SAMPLERS, FORMATS, FRAME_SAMPLERS, METRICS, POST_PROCESSORS, Settings
from vidtoolbox.structures import SUBSETS, Action, Annotations, ClipLayout, Segments, VideoRecord, VideoResult
from vidtoolbox.tasks import task_named
from vidtoolbox.video import open_video

CLASS_NAMES = ["first", "second", "third"]


def expect(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def check_transform(settings: Settings) -> None:
    transform = build_transform(settings, crop_size=32, class_names=CLASS_NAMES)
    frames = np.random.default_rng(0).integers(0, 256, (4, 40, 48, 3), dtype=np.uint8)
    original = frames.copy()
    for seed in range(8):
        clip = transform(Clip(frames, 1), np.random.default_rng(seed))
        again = pickle.loads(pickle.dumps(transform))(Clip(frames, 1), np.random.default_rng(seed))
        expect(np.array_equal(frames, original), "It changed the clip that it was given.")
        expect(np.array_equal(clip.frames, again.frames), "The same `rng` gave another result.")
        expect(clip.frames.dtype == np.uint8, f"Frames stay uint8, not {clip.frames.dtype}.")
        count, height, width, colours = clip.frames.shape
        expect((count, colours) == (4, 3) and min(height, width) >= 32, f"It gave frames of {clip.frames.shape}.")


def check_frame_sampler(settings: Settings) -> None:
    for layout in (ClipLayout(16), ClipLayout(4, 5)):
        sampler = FRAME_SAMPLERS.build_as(FrameSampler, settings, layout=layout)
        for count in (1, 2, 5, 8, 9, 16, 17, 21, 500):
            train, test = sampler.train(count, np.random.default_rng(0)), sampler.test(count)
            expect(
                train.shape == (layout.frames,) and test.shape[1:] == train.shape, "A clip has layout.frames indices."
            )
            expect(all(i.min() >= 0 and i.max() < count for i in (train, test)), f"An index is outside {count} frames.")
            expect(np.array_equal(test, sampler.test(count)), "Test clips must be the same every time.")


def check_sampler(settings: Settings) -> None:
    labels = np.array([0] * 30 + [1] * 5 + [2] + [3] * 50 + [UNLABELLED] * 14)
    sampler = DATA_SAMPLERS.build_as(Sampler, settings, labels=labels, class_names=CLASS_NAMES)
    epochs = [np.asarray(sampler.draw(np.random.default_rng(seed))) for seed in range(200)]
    expect(len({len(epoch) for epoch in epochs}) == 1 and len(epochs[0]), "Every epoch must draw as many samples.")
    expect(np.array_equal(epochs[0], sampler.draw(np.random.default_rng(0))), "The same `rng` gave another epoch.")
    drawn = np.concatenate(epochs)
    expect(drawn.min() >= 0 and drawn.max() < len(labels), "It drew an index that is no sample's.")
    seen, stated = np.bincount(labels[drawn] + 1, minlength=5) / len(drawn), np.bincount(labels + 1, sampler.chances())
    expect(np.allclose(seen, stated, atol=0.03), f"`chances` gives the labels {stated}, but they are drawn {seen}.")


def check_post_processor(settings: Settings, fields: Mapping[str, tuple[int, ...]] | None = None, xp: Any = np) -> None:
    """`fields` gives the shape of one row of each field that it needs, where that is not a single number."""
    step = POST_PROCESSORS.build_as(PostProcessor, settings)
    rng = np.random.default_rng(0)
    for count in (0, 1, 50):
        starts = rng.uniform(0, 50, count)
        given = {name: rng.random((count, *(fields or {}).get(name, ())), dtype=np.float32) for name in step.needs}
        given |= {
            "segment": np.stack([starts, starts + rng.uniform(1, 10, count)], axis=1),
            "label": rng.integers(0, 3, count),
            "score": rng.random(count, dtype=np.float32),
            "window": np.arange(count),
        }
        found = Segments(**{name: xp.array(values) for name, values in given.items()})
        result = step(found, 60.0)
        expect(all((found.fields[name] == xp.asarray(given[name])).all() for name in given), "It changed its input.")
        expect(set(given) <= set(result.fields), f"It lost the fields {set(given) - set(result.fields)}.")
        expect(
            all(isinstance(values, xp.ndarray) for values in result.fields.values()), "It changed the kind of array."
        )
        expect(
            xp.isfinite(result.score).all() and xp.isfinite(result.segment).all(), "It gave values that are not finite."
        )
        expect((result.segment[:, 1] >= result.segment[:, 0]).all(), "A segment ends before it starts.")


def check_metric(settings: Settings) -> None:
    metric = METRICS.build_as(Metric, settings)
    clips = [VideoRecord(name, Path(name), "val", name) for name in CLASS_NAMES]
    long_videos = [VideoRecord(name, Path(name), "val", None, (Action(name, 1, 3),)) for name in CLASS_NAMES]
    instants = [VideoRecord(name, Path(name), "val", instants=(Action(name, 1, 1),)) for name in CLASS_NAMES]
    task, kinds = task_named(metric.task), [Annotations(kind) for kind in (clips, long_videos, instants)]
    records = task.select(next(filter(task.fits, kinds), kinds[0])).records
    perfect = Segments(video=np.arange(3), label=np.arange(3), score=np.ones(3), segment=np.tile([1.0, 3.0], (3, 1)))
    for found in (perfect, perfect[:1], perfect[:0]):
        results = [VideoResult(4.0, CLASS_NAMES, found[video : video + 1], 25.0) for video in range(3)]
        values = metric(Comparison(records, CLASS_NAMES, found, results=results))
        expect(isinstance(values, dict), "A metric gives a dict of named values.")
        try:
            json.dumps(values, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise AssertionError(f"With {len(found)} predictions its values are not plain JSON: {error}") from error


def check_format(settings: Settings, sample: str | Path) -> Annotations:
    """Returns the annotations of the `sample` file or folder, for the test's own assertions."""
    kind, sample = FORMATS.find(settings["type"]), Path(sample)
    expect(kind.recognises(sample), f"`recognises` declines {sample}.")
    annotations = read_annotations(sample, settings)
    for record in annotations.records:
        expect(isinstance(record.path, Path), f"The path of {record.name} must be a Path, from `videos.find`.")
        expect(record.subset in (*SUBSETS, None), f"{record.name} is in {record.subset!r}, not one of {SUBSETS}.")
        expect(set(record.labels) <= set(annotations.class_names), f"{record.name} has a label that is no class.")
    names = [(record.name, record.subset) for record in annotations.records]
    expect(len(set(names)) == len(names), "A video has more than one record.")
    with tempfile.TemporaryDirectory() as folder:
        other = Path(folder, "notes.csv")
        other.write_text("nothing,of\nthe,kind\n", encoding="utf-8")
        expect(not kind.recognises(other) and not kind.recognises(Path(folder)), "`recognises` claims unrelated files.")
        try:
            read_annotations(other, settings)
        except DataError:
            return annotations
    raise AssertionError("An unrelated file must raise DataError.")


def check_reader(name: str, sample: str | Path) -> None:
    """`sample` is a video of several frames that the reader takes."""
    with open_video(sample, name) as video:
        count, info = len(video), video.info
        expect(video.timestamps[0] == 0 and (np.diff(info.edges) > 0).all(), "Times must rise from 0.")
        in_order = video.read(np.arange(count))
        expect(in_order.shape == (count, info.height, info.width, 3), f"It gave frames of {in_order.shape}.")
        for number in np.random.default_rng(0).permutation(count)[:20].tolist():
            expect(np.array_equal(video.read([number])[0], in_order[number]), f"Frame {number} differs after a seek.")
        expect(video.read([0], resize=(18, 26)).shape == (1, 18, 26, 3), "It does not scale to the size asked for.")
    try:
        open_video(Path(sample).with_name("absent"), name)
    except VideoError:
        return
    raise AssertionError("A missing file must raise VideoError.")
