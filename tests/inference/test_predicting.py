import json
import os
import shutil
import threading
import tracemalloc

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from helpers import encode

import vidtoolbox
from vidtoolbox.errors import ConfigError, VideoError, WeightsError
from vidtoolbox.inference import pipeline
from vidtoolbox.inference.analysis import Analysis


def rewrite(source, target, change):
    with safetensors.safe_open(source, "pt") as file:
        card = json.loads(file.metadata()["vidtoolbox"])
    change(card)
    safetensors.torch.save_file(safetensors.torch.load_file(source), target, {"vidtoolbox": json.dumps(card)})
    return target


def test_a_classifier_gives_every_class_best_first(classifier, clips):
    found = vidtoolbox.load(classifier, device="cpu").predict(clips / "val/rise/rise_00.mp4")
    scores = [prediction.score for prediction in found]
    assert sorted(prediction.label for prediction in found) == ["fall", "rise", "slide_left", "slide_right"]
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1)


def test_clips_and_crops_are_averaged(classifier, clips):
    options = {"model.sampling.test_clips": 3, "model.preprocessing.crops": 3}
    predictor, path = vidtoolbox.load(classifier, "cpu", options=options), clips / "val/rise/rise_00.mp4"
    model = predictor.model
    with vidtoolbox.open_video(path) as video, torch.inference_mode():
        views = [
            v
            for clip in model.front_end.sampling.test(len(video))
            for v in model.front_end.preprocessing.views(video.read(clip, 72))
        ]
        expected = model(torch.from_numpy(np.stack(views)))["class_scores"].mean(0)
    assert len(views) == 9
    assert [p.score for p in predictor.predict(path)] == pytest.approx(
        sorted(expected.tolist(), reverse=True), abs=1e-5
    )


def test_validation_test_and_eval_of_predict_agree(cli, detector, segments_table, tmp_path):
    trained = json.loads(detector.with_name("metrics.json").read_text())
    assert trained["average_mAP"] > 0
    for config in ([], ["c3d_tiny"]):
        assert (
            json.loads(cli("test", *config, detector, "--data", segments_table, "--json").out)["mAP"] == trained["mAP"]
        )
    for out in (tmp_path / "found.json", tmp_path / "found.csv"):
        assert cli("predict", detector, segments_table.parent, "--out", out).status == 0
        assert json.loads(cli("eval", segments_table, out, "--json").out)["mAP"] == pytest.approx(
            trained["mAP"], abs=1e-3
        )


def test_times_come_from_the_frames_timestamps(detector, tmp_path):
    ticks = np.cumsum([0] + [1] * 31 + [5] * 32)
    result = vidtoolbox.load(detector).analyse(encode(tmp_path / "variable.mkv", 64, ticks=ticks))
    assert set(result.found.segment[:, 0].round(2)) <= set((ticks[::16] / 25).round(2))
    assert result.found.segment.max() > 7
    assert len(result.actionness.times) == 4
    assert ((result.actionness.values >= 0) & (result.actionness.values <= 1)).all()


def test_kept_scores_retune_post_processing_without_the_network(detector, segments_table, tmp_path, monkeypatch):
    video, options = segments_table.with_name("val_00.mp4"), {"model.post_processors.3.threshold": 0.1}
    expected = vidtoolbox.load(detector, options=options).predict(video)
    assert vidtoolbox.load(detector, keep_scores=tmp_path).predict(video) != expected
    monkeypatch.setattr(Analysis, "push", None)
    assert vidtoolbox.load(detector, options=options, keep_scores=tmp_path).predict(video) == expected
    with pytest.raises(TypeError):  # other windows need the network
        vidtoolbox.load(detector, options={"model.windows.lengths": [32]}, keep_scores=tmp_path).predict(video)


def test_frames_held_do_not_grow_with_the_video(detector, tmp_path):
    model, peaks = vidtoolbox.load(detector).model, []
    for count in (1500, 4500):
        with vidtoolbox.open_video(encode(tmp_path / f"{count}.mp4", count, options={"preset": "ultrafast"})) as video:
            tracemalloc.start()
            for _ in model.front_end.batches(video):
                pass
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    frame_bytes = model.front_end.preprocessing.crop**2 * 3
    assert (peaks[1] - peaks[0]) / 3000 < 0.1 * frame_bytes  # the tables of frame numbers do grow


def test_one_bad_video_costs_the_others_nothing(cli, classifier, clips, tmp_path):
    folder = shutil.copytree(clips / "val", tmp_path / "videos")
    (folder / "bad.mp4").write_text("no")
    result = cli("predict", classifier, folder, "--out", tmp_path / "found.json")
    assert result.status == 1
    assert "bad.mp4" in result.err
    assert len(json.loads((tmp_path / "found.json").read_text())["results"]) == 4
    with pytest.raises(VideoError, match=r"bad\.mp4"):
        vidtoolbox.load(classifier).predict(folder / "bad.mp4")


def test_a_model_file_tells_nothing_of_its_author_s_folders(classifier, clips):
    with safetensors.safe_open(classifier, "pt") as file:
        text = file.metadata()["vidtoolbox"]
    assert str(clips.parent) not in text
    assert "rise_00" not in text
    assert json.loads(text)["preprocessing"]["crop"] == 64


@pytest.mark.parametrize("name", ["os.system", "torch.nn.Identity", "builtins.print"])
def test_a_model_file_that_names_an_unregistered_callable_is_refused(classifier, tmp_path, name):
    path = rewrite(classifier, tmp_path / "odd", lambda card: card["config"]["model"].update(backbone={"type": name}))
    with pytest.raises(ConfigError, match="No model part is called"):
        vidtoolbox.load(path)


def test_a_checkpoint_that_holds_a_pickled_object_is_refused(cli, tmp_path):
    class Folder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"state_dict": {}, "extra": Folder()}, tmp_path / "weights.pth")
    assert "could run code" in cli("convert", "c3d_tiny", tmp_path / "weights.pth", "--out", tmp_path / "out").err
    assert not (tmp_path / "made").exists()


def test_other_files_and_newer_formats_are_refused(classifier, tmp_path):
    (tmp_path / "cut").write_bytes(classifier.read_bytes()[:-100])
    with pytest.raises(WeightsError, match="damaged"):
        vidtoolbox.load(tmp_path / "cut")
    with pytest.raises(WeightsError, match="Upgrade"):
        vidtoolbox.load(rewrite(classifier, tmp_path / "new", lambda card: card.update(format_version=99)))
    with pytest.raises(WeightsError, match="do not fit"):
        vidtoolbox.load(classifier, options={"model.backbone.depth": 34})


def test_many_videos_side_by_side_give_what_each_gives_alone(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "usable_cores", lambda: 2)
    paths = [encode(tmp_path / f"{number}.mp4", 5 + number, first=40 * number) for number in range(20)]
    paths[7].write_bytes(b"not a video")
    predictor, threads = vidtoolbox.load(classifier, "cpu"), set()
    monkeypatch.setattr(pipeline, "share_torch_threads", lambda _: threads.add(threading.get_ident()))
    outcomes = list(predictor.analyse_many(paths))
    assert len(threads) == 2 and isinstance(outcomes.pop(7), vidtoolbox.VideoError)
    for path, outcome in zip(paths[:7] + paths[8:], outcomes, strict=True):
        alone = predictor.analyse(path)
        assert outcome.duration == alone.duration and np.allclose(outcome.found.score, alone.found.score, atol=1e-6)
    stopped_early = predictor.analyse_many(paths)
    next(stopped_early)
    stopped_early.close()
    assert not threads & {thread.ident for thread in threading.enumerate()}
