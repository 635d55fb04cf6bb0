"""Mixup, weight averaging, the best weights, stopping early, YAML configs, `browse` and MMAction2's names."""

import html
import re

import pytest
import torch
from helpers import LEARNS, QUICK, as_options
from mmengine.hooks import Hook

import vidtoolbox
from vidtoolbox.engine import checkpoints
from vidtoolbox.engine.run_folder import RunFolder
from vidtoolbox.errors import ConfigError
from vidtoolbox.evaluation import Metric
from vidtoolbox.registry import HOOKS, METRICS

SMALL = QUICK | {"model.backbone.width": 4, "model.backbone.num_segments": 2}
KEY = "heads.action.linear.weight"
SEEN = []


@HOOKS.register_module()
class WatchesTraining(Hook):
    priority = "LOW"

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        SEEN.append((runner.network.state_dict()[KEY].clone(), data_batch))


@METRICS.register_module()
class PeaksAtTheSecondStep(Metric):
    task = "classify"

    def __call__(self, comparison):
        return {"peaked": -abs(len(SEEN) - 2.0)}


def saved_weights(clips, folder, hooks, resume=False, **options):
    SEEN[:] = SEEN if resume else []
    hooks = {"custom_hooks": [*hooks, dict(type="WatchesTraining")]}
    vidtoolbox.train("tdn_tiny", clips, folder, SMALL | hooks | options, resume=resume)
    return vidtoolbox.load(folder).model.state_dict()[KEY]


def test_the_saved_model_is_the_average(clips, tmp_path):
    saved = saved_weights(clips, tmp_path, [dict(type="EMAHook", momentum=0.25)])
    assert torch.allclose(saved, 0.75 * SEEN[0][0] + 0.25 * SEEN[1][0], atol=1e-7)
    assert not saved.equal(SEEN[1][0])


def test_training_stops_early_and_keeps_the_best_weights(clips, tmp_path, caplog):
    options = {
        "train_cfg.max_iters": 9,
        "train_cfg.val_interval": 1,
        "val_evaluator": [dict(type="PeaksAtTheSecondStep")],
    }
    hooks = [dict(type="BestWeightsHook", monitor="peaked", patience=2)]
    with pytest.raises(ConfigError, match="must not choose on the val videos"):
        saved_weights(clips, tmp_path / "leaky", hooks, **options)
    options["data.holdout_share"] = 0.3
    for resume in (False, True):
        with caplog.at_level("INFO", "vidtoolbox"):
            assert saved_weights(clips, tmp_path / "run", hooks, resume, **options).equal(SEEN[1][0])
        assert checkpoints.latest(RunFolder(tmp_path / "run"))["meta"]["iter"] == len(SEEN) == 4
    assert "Stopping early at iteration 4" in caplog.text and "Keeping the weights of iteration 2" in caplog.text


def test_mixup_blends_clips_and_losses_alike(clips, tmp_path):
    saved_weights(clips, tmp_path / "plain", [])
    plain = SEEN[0][1]
    saved_weights(clips, tmp_path / "mixed", [dict(type="MixupHook", alpha=5)])
    mixed, model = SEEN[0][1], vidtoolbox.load(tmp_path / "mixed").model
    (share, own), (rest, other) = mixed["labels"]
    assert torch.allclose(mixed["inputs"], share * plain["inputs"] + rest * plain["inputs"].flip(0), atol=1e-3)
    assert other["label"].equal(plain["labels"]["label"].flip(0))
    both, first, second = (model(mixed["inputs"], labels)["action"].item() for labels in (mixed["labels"], own, other))
    assert both == pytest.approx(share * first + rest * second)


def test_a_yaml_config_inherits_and_trains(clips, tmp_path):
    (tmp_path / "small.yaml").write_text(
        "_base_: vidtoolbox::tdn_tiny\nmodel:\n  backbone: {width: 4}\noptim_wrapper:\n  optimizer:\n    lr: 1e-3\n"
    )
    assert "top1" in vidtoolbox.train(tmp_path / "small.yaml", clips, tmp_path / "run", QUICK)
    assert vidtoolbox.load(tmp_path / "run").config["model"]["backbone"]["width"] == 4


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("train_pipeline=[]", "train_dataloader.dataset.pipeline"),
        ("model.type=Recognizer2D", 'type="Recognizer"'),
        ("model.cls_head=dict()", "heads=dict"),
        ("model.heads.action.dropout_ratio=0.5", "Write dropout."),
        ("train_cfg.type=EpochBasedTrainLoop", "there is one loop"),
        ("train_dataloader.dataset.pipeline=[dict(type=DecordInit)]", "holds only augmentation"),
        ("default_hooks.checkpoint.save_best=auto", "BestWeightsHook"),
    ],
)
def test_mmaction2_s_names_get_advice(cli, clips, tmp_path, option, advice):
    result = cli("train", "tdn_tiny", "--data", clips, "--work-dir", tmp_path, "--cfg-options", option)
    assert (result.status, "MMAction2" in result.err, advice in result.err) == (1, True, True)


@pytest.mark.parametrize("config", ["tdn_tiny", "c3d_tiny", "detect", "segment"])
def test_browse_shows_samples_with_their_labels(cli, clips, segments_table, tmp_path, config):
    data, options = clips if config == "tdn_tiny" else segments_table, QUICK if "tiny" in config else LEARNS
    assert (
        cli("browse", config, "--data", data, "--out", tmp_path / "a.html", "--count", 6, *as_options(options)).status
        == 0
    )
    page = html.unescape((tmp_path / "a.html").read_text())
    captions = re.findall("<h2>(.*?)</h2>", page)
    assert (len(captions), page.count("<img") >= 6 * 16) == (6, True)
    assert any(re.match("(rise|fall)", caption) for caption in captions)
