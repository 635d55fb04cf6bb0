import csv

import numpy as np
import openpyxl
import pytest
from helpers import random_segments

from vidtoolbox.errors import VideoError
from vidtoolbox.ops import spans
from vidtoolbox.outputs import Labelled
from vidtoolbox.outputs.summary import distinct_bouts, summarise, write_summary
from vidtoolbox.structures import Prediction, Segments, VideoResult


def video(*rows, duration=20.0):
    found = [Prediction(label, 0.9, start, end) for label, start, end in rows]
    return Labelled("v", "v", found, VideoResult(duration, [], Segments(), 25))


def test_on_paper():
    # The second detection is of the first one's action. The next two are neighbours that overlap a little.
    videos = {"v": video(("a", 2, 4), ("a", 2.5, 5), ("a", 8, 10.1), ("a", 9.9, 14)), "w": VideoError("w: damaged.")}
    found, absent, failed, _ = (list(row.values())[2:] for row in summarise(videos, ["a", "b"]))
    assert found == [3, 9, 0.45, 3, 4, 2, 20, "ok"]
    assert absent == [0, 0, 0, None, None, None, 20, "ok"]
    assert failed == [None] * 7 + ["failed: w: damaged."]
    bins = summarise({"v": videos["v"]}, ["a"], 12)
    assert [(r["bin_end"], r["count"], r["seconds"], r["share"]) for r in bins] == [
        (12, 3, 7, 0.5833),
        (20, 0, 2, 0.25),
    ]


def test_instants_are_counted():
    (row,) = summarise({"v": video(("a", 3, 3), ("a", 0, 0), ("a", 3.04, 3.04))}, ["a"])
    assert (row["count"], row["seconds"], row["latency"]) == (3, 0, 0)


@pytest.mark.parametrize("seed", range(20))
def test_bouts_cover_the_detections_once_and_bins_add_up(seed):
    rng = np.random.default_rng(seed)
    detections = [tuple(span) for span in random_segments(rng, 25).tolist()]
    bouts = distinct_bouts(detections)
    assert (np.diff(bouts.ravel()) >= 0).all()
    assert np.diff(bouts).sum() == pytest.approx(spans.total(detections))
    videos = {"v": video(*(("a", *span) for span in detections), duration=bouts.max())}
    for measure in ("count", "seconds"):
        by_bin = sum(row[measure] for row in summarise(videos, ["a"], rng.uniform(1, 30)))
        assert by_bin == pytest.approx(summarise(videos, ["a"])[0][measure], abs=0.01)


def test_users_text_stays_text(tmp_path):
    rows = summarise({"=1+1\x07.mp4": video(("=é", 1, 2))}, ["=é"])
    write_summary(tmp_path / "s.xlsx", rows)
    cells = list(openpyxl.load_workbook(tmp_path / "s.xlsx").active.rows)[1][:3]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1 .mp4", "s"), ("=é", "s"), (1, "n")]
    write_summary(tmp_path / "s.csv", rows)
    assert next(csv.DictReader((tmp_path / "s.csv").read_text("utf-8-sig").splitlines()))["label"] == "'=é"
