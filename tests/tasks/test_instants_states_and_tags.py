"""The recipes for instants, states and several labels, and regions, from a table to a summary."""

import csv
import json

import numpy as np
import pytest
from helpers import LEARNS, OFFLINE, QUICK

import vidtoolbox
from vidtoolbox import testing
from vidtoolbox.demo.footage import make_long_videos
from vidtoolbox.video.writing import write_video

pytestmark = pytest.mark.slow

SMALL = {"model.streams.motion.channels": 8, "train_cfg.max_iters": 150, "recipe.folds": 0}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.training
def test_spot_finds_the_frame(cli, tmp_path):
    table = make_long_videos(tmp_path, train=3, val=1, actions=3, as_instants=True)
    options = SMALL | {"model.min_score": 0.25, "model.neck.layers": 3, "train_dataloader.dataset.length": 24}
    values = vidtoolbox.train("spot", table, tmp_path / "run", options)
    assert (values["mAP"]["1"], values["at_threshold"]["f1"]) == (1, 1)
    video, out = tmp_path / "val_00.mp4", tmp_path / "found.json"
    cli("predict", tmp_path / "run", video, "--out", out, "--min-score", 0, "--summary", tmp_path / "s.csv", "--top", 3)
    best = json.loads(out.read_text())["results"]["val_00.mp4"][0]
    assert (set(best), best["time"]) == ({"label", "score", "time", "frame"}, best["frame"] / 25)
    assert json.loads(cli("eval", table, out, "--json").out)["mAP"] == values["mAP"]
    assert sum(int(row["count"]) for row in rows_of(tmp_path / "s.csv")) == 3
    model = vidtoolbox.load(tmp_path / "run")
    with vidtoolbox.open_video(video) as opened:
        pushed = model.predict(opened.read(range(len(opened))), fps=25)
    assert sorted(found.frame for found in pushed) == sorted(found.frame for found in model.predict(video))
    assert cli("export", tmp_path / "run", "--out", tmp_path / "model.onnx").status == 0


@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.training
def test_segment_gives_clean_bouts_and_learns_nothing_from_unknown_spans(segments_table, tmp_path, overlapping):
    rows = segments_table.read_text().splitlines()
    rows += [row.replace("rise", "move").replace("fall", "move") for row in rows[1:] if overlapping]
    rows = [row for row in rows if not row.startswith("train_00")] + ["train_00.mp4,0.5,,unknown,train"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    options = LEARNS | SMALL | {"data.videos": str(segments_table.parent), "train_dataloader.dataset.length": 24}
    values = vidtoolbox.train("segment", tmp_path / "a.csv", tmp_path / "run", options)
    assert (values["frame_accuracy"] > 0.9, values["F1"]["0.5"], "frame_mAP" in values) == (True, 1, overlapping)
    result = vidtoolbox.load(tmp_path / "run").analyse(segments_table.with_name("val_00.mp4"))
    assert result.frame_scores.shape == (len(result.edges) - 1, 2 + overlapping)
    assert np.isin(result.found.segment, result.edges).all()


@pytest.mark.training
def test_classify_takes_several_labels(cli, clips, tmp_path):
    rows = ["video,label,split"]
    for path in sorted(clips.rglob("*.mp4")):
        label, split = path.parent.name, path.parent.parent.name
        rows += [f"{path},{tag},{split}" for tag in ([label, "upright"] if label in ("rise", "fall") else ["sideways"])]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    options = OFFLINE | {"model.streams.appearance": None, "train_cfg.max_iters": 80, "recipe.folds": 1}
    values = vidtoolbox.train("classify", tmp_path / "a.csv", tmp_path / "run", options)
    assert (values["mAP"], values["at_threshold"]["false_alarms_per_hour"]) == (1, None)
    best = vidtoolbox.load(tmp_path / "run").predict(clips / "val/rise/rise_00.mp4")[:2]
    assert {found.label for found in best} == {"rise", "upright"}
    assert sum(found.score for found in best) > 1
    assert cli("report", tmp_path / "run", "--data", tmp_path / "a.csv", "--out", tmp_path / "r.html").status == 0
    assert "mAP" in vidtoolbox.train("tdn_tiny", tmp_path / "a.csv", tmp_path / "tdn", QUICK)


def test_regions_are_saved_with_the_model(cli, segments_table, tmp_path):
    with vidtoolbox.open_video(segments_table.with_name("val_00.mp4")) as opened:
        frames, edges = opened.read(range(len(opened))), opened.info.edges
    for seed, name in enumerate(("one.mp4", "two.mp4")):
        write_video(tmp_path / name, np.concatenate([frames, frames[::-1] // (1 + seed)], axis=2), edges)
    rows = [
        f'{name},1,3,rise,"{x},0,64,64",{split}' for name, split in (("one", "train"), ("two", "val")) for x in (0, 64)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["video,start,end,label,region,split", *rows]))
    assert vidtoolbox.train("c3d_tiny", tmp_path / "a.csv", tmp_path / "run", QUICK)["videos"] == 2
    predict = "predict", tmp_path / "run", tmp_path / "one.mp4", "--summary", tmp_path / "s.csv"
    assert "has no threshold" in cli(*predict).err
    cli(*predict, "--min-score", 0.5)
    assert [(row["video"], row["region"]) for row in rows_of(tmp_path / "s.csv")] == [
        ("one.mp4", "0,0,64,64"),
        ("one.mp4", "64,0,64,64"),
    ]
    model = vidtoolbox.load(tmp_path / "run")
    with vidtoolbox.open_video(tmp_path / "one.mp4") as opened:
        right = opened.read(range(len(opened)))[:, :, 64:]
    cut, ours = model.analyse(right, 25, "whole"), model.analyse(tmp_path / "one.mp4", region=(64, 0, 64, 64))
    assert ours.found.score == pytest.approx(cut.found.score, abs=1e-5)
    with pytest.raises(vidtoolbox.VidtoolboxError, match="looks at 2 regions"):
        model.predict(tmp_path / "one.mp4")
    refused = cli("predict", tmp_path / "run", segments_table.with_name("val_00.mp4")).err
    assert "is for frames of 128x64" in refused and "reaches outside" in refused


@pytest.mark.parametrize("head", ["InstantHead", "StateHead"])
def test_the_heads_keep_the_contract(head):
    testing.check_head(dict(type=head))
