"""Runs that are killed, starved of disk, diverge, or span several processes."""

import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import safetensors.torch
import torch
from helpers import QUICK, ROOT, as_options, run_python
from mmengine.hooks import Hook

import vidtoolbox
from vidtoolbox.engine.run_folder import RunFolder
from vidtoolbox.errors import TrainingError
from vidtoolbox.inference.analysis import Analysis
from vidtoolbox.registry import HOOKS

LONG = {
    "train_cfg": dict(max_iters=100, val_interval=40),
    "train_dataloader.batch_size": 5,
    "model.backbone": dict(width=4, num_segments=2),
    "optim_wrapper.accumulative_counts": 2,
    "default_hooks.checkpoint.interval": 3,
}


def same_weights(first, second):
    ours, theirs = (safetensors.torch.load_file(folder / "model.safetensors") for folder in (first, second))
    return all(torch.equal(ours[key], theirs[key]) for key in ours)


def newest(folder):
    return max((int(path.stem[5:]) for path in RunFolder(folder).checkpoints()), default=0)


@pytest.mark.slow
def test_training_killed_at_random_moments_resumes_to_the_same_weights(clips, tmp_path):
    vidtoolbox.train("tdn_tiny", clips, tmp_path / "whole", LONG)
    folder, rng = tmp_path / "stopped", random.Random(0)
    command = [sys.executable, ROOT / "tools/train.py", "tdn_tiny", "--data", clips, "--work-dir", folder, "--resume"]
    for stop in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
        goal = newest(folder) + rng.randint(1, 15)
        with subprocess.Popen([*command, *as_options(LONG)], stderr=subprocess.PIPE, text=True) as process:
            while newest(folder) < goal and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.05))
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]
        assert "Traceback" not in errors
        assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    last = RunFolder(folder).checkpoints()[0]
    last.write_bytes(last.read_bytes()[:999])
    vidtoolbox.train("tdn_tiny", clips, folder, LONG, resume=True)
    assert same_weights(folder, tmp_path / "whole")
    assert len(list((folder / "checkpoints").iterdir())) == 2


def test_a_full_disk_leaves_the_last_good_checkpoint(clips, tmp_path, monkeypatch):
    options, save = LONG | {"train_cfg.max_iters": 12}, torch.save

    def fill_up(checkpoint, file):
        if checkpoint["meta"]["iter"] > 4:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        save(checkpoint, file)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", fill_up)
        with pytest.raises(TrainingError, match="disk full"):
            vidtoolbox.train("tdn_tiny", clips, tmp_path / "stopped", options)
    assert [path.name for path in (tmp_path / "stopped/checkpoints").iterdir()] == ["iter_000000004.pth"]
    for folder in ("stopped", "whole"):
        vidtoolbox.train("tdn_tiny", clips, tmp_path / folder, options, resume=True)
    assert same_weights(tmp_path / "stopped", tmp_path / "whole")


def test_resuming_with_other_data_or_another_model_is_refused(classifier, clips, tmp_path):
    folder = shutil.copytree(classifier.parent, tmp_path / "run")
    with pytest.raises(TrainingError, match="stopped: model"):
        vidtoolbox.train("tdn_tiny", clips, folder, QUICK | {"model.backbone.num_segments": 4}, resume=True)
    fewer = shutil.copytree(clips, tmp_path / "data", ignore=shutil.ignore_patterns("rise_01.mp4"))
    with pytest.raises(TrainingError, match="stopped: data"):
        vidtoolbox.train("tdn_tiny", fewer, folder, QUICK, resume=True)
    assert same_weights(folder, classifier.parent)


def test_a_nan_loss_stops_the_run_and_leaves_the_last_good_model(clips, tmp_path, monkeypatch):
    class Spoil(Hook):
        def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
            if runner.iter == 5:
                runner.network.heads["action"].linear.bias.data.fill_(torch.nan)

    monkeypatch.setitem(HOOKS.module_dict, "Spoil", Spoil)
    with pytest.raises(TrainingError, match=r"nan at iteration 7.*from iteration 4"):
        vidtoolbox.train("tdn_tiny", clips, tmp_path, LONG | {"custom_hooks": [dict(type="Spoil")]})
    assert vidtoolbox.load(tmp_path).predict(clips / "val/rise/rise_00.mp4")[0].score > 0


def test_a_stopped_folder_job_goes_on_where_it_was(cli, classifier, clips, tmp_path, monkeypatch):
    scores, calls = Analysis.finish, []

    def counted(model, *arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return scores(model, *arguments)

    monkeypatch.setattr(Analysis, "finish", counted)
    command = ["predict", classifier, clips / "val", "--out", tmp_path / "found.json"]
    assert [cli(*command).status, cli(*command).status, len(calls)] == [130, 0, 5]
    assert len(json.loads((tmp_path / "found.json").read_text())["results"]) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["found.json"]


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    result = run_python("-m", "torch.distributed.run", *flags, *arguments, "--device", "cpu")
    assert result.returncode == 0, result.stderr
    return result.stdout


WITNESS = """
import torch
from mmengine.hooks import Hook
from vidtoolbox.registry import HOOKS

@HOOKS.register_module()
class Witness(Hook):
    def after_train(self, runner):
        torch.save([p.detach() for p in runner.network.parameters()], f"{runner.work_dir}/rank{runner.rank}.pt")
"""


@pytest.mark.slow
def test_two_processes_keep_identical_weights_and_score_as_one(cli, clips, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    (data / "train/rise/rise_00.mp4").rename(data / "val/rise/extra.mp4")
    (tmp_path / "witness.py").write_text(WITNESS)
    options = as_options(
        LONG | {"train_cfg": dict(max_iters=10, val_interval=4), "custom_hooks": [dict(type="Witness")]}
    )
    torchrun(
        ROOT / "tools/train.py",
        "tdn_tiny",
        "--data",
        data,
        "--work-dir",
        tmp_path,
        "--plugin",
        tmp_path / "witness.py",
        *options,
    )
    assert all(map(torch.equal, *(torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))))

    alone = json.loads(cli("test", tmp_path, "--data", data, "--json").out)
    assert alone["videos"] == 5
    assert alone.items() <= json.loads((tmp_path / "metrics.json").read_text()).items()
    assert json.loads(torchrun(ROOT / "tools/test.py", tmp_path, "--data", data, "--json")) == alone
    torchrun(ROOT / "tools/predict.py", tmp_path, data / "val", "--out", tmp_path / "two.csv")
    cli("predict", tmp_path, data / "val", "--out", tmp_path / "one.csv")
    assert (tmp_path / "two.csv").read_text() == (tmp_path / "one.csv").read_text()


@pytest.mark.slow
def test_the_detect_recipe_runs_in_two_processes(segments_table, tmp_path):
    options = as_options(
        {
            "model.streams.appearance": None,
            "model.streams.motion.grid": 16,
            "recipe.folds": 1,
            "recipe.effort": "quick",
            **QUICK,
        }
    )
    torchrun(ROOT / "tools/train.py", "detect", "--data", segments_table, "--work-dir", tmp_path, *options)
    assert json.loads((tmp_path / "metrics.json").read_text())["videos"] == 2


def test_processes_share_out_each_epoch():
    import numpy as np

    from vidtoolbox.data import ClassBalancedSampler
    from vidtoolbox.engine.loader import BatchPlan

    sampler = ClassBalancedSampler(np.array([0] * 20 + [1] * 4), ["a", "b"])
    shares = [[draw for batch in BatchPlan(sampler, 3, 7, rank, 2) for draw in batch] for rank in (0, 1)]
    assert sorted(shares[0] + shares[1]) == sorted(draw for batch in BatchPlan(sampler, 6, 7) for draw in batch)


def test_training_logs_to_tensorboard(clips, tmp_path):
    pytest.importorskip("tensorboard")
    vidtoolbox.train(
        "tdn_tiny", clips, tmp_path, QUICK | {"visualizer.vis_backends": [dict(type="TensorboardVisBackend")]}
    )
    (events,) = tmp_path.rglob("events.out.tfevents*")
    assert b"top1" in events.read_bytes()
