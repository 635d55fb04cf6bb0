"""Classifies your own clips from pretrained video models, motion and appearance, with no tuning."""

_base_ = ["_base_/models/two_streams.py", "_base_/schedules/adamw_cosine.py"]

_vjepa = dict(type="Pretrained", name="facebook/vjepa2-vitl-fpc16-256-ssv2", frames=16, crop_size=128, brighten=True)
_xclip = dict(type="Pretrained", name="microsoft/xclip-base-patch32", brighten=True)

model = dict(
    type="StepRecognizer",
    streams=dict(
        vjepa=dict(type="LinearProbe", backbone=_vjepa, every=None, zoom="auto", mirror="auto", c="auto"),
        xclip=dict(type="LinearProbe", backbone=_xclip, every=None, zoom="auto", c="auto"),
    ),
    neck=dict(type="TemporalPooling"),
    heads=dict(
        action=dict(type="ClassificationHead", dropout=0.3, loss=dict(type="CrossEntropyLoss", label_smoothing=0.1))
    ),
    max_steps="auto",
    calibration="auto",
)
train_dataloader = dict(batch_size=16, sampler=dict(type="ClassBalancedSampler"), dataset=dict(length="auto"))
train_cfg = dict(max_iters="auto")
recipe = dict(folds=5, passes=60, min_iters=400, max_iters=6000, clip_seconds=dict(vjepa=4.4, xclip=1.0))
