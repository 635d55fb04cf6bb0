"""Gives each frame of your own videos its state, as clean bouts, with no tuning."""

_base_ = ["_base_/models/two_streams.py", "_base_/schedules/adamw_cosine.py"]

_vjepa = dict(type="Pretrained", name="facebook/vjepa2-vitl-fpc16-256-ssv2", frames=16, crop_size=128, brighten=True)

model = dict(
    type="Segmenter",
    streams=dict(
        motion=dict(quick=True, zoom=0.25, noise=0.05),  # states are mostly filmed by a fixed camera
        vjepa=dict(type="LinearProbe", backbone=_vjepa, every="auto", zoom="auto", c="auto"),
    ),
    neck=dict(type="DilatedSteps", layers="auto"),
    heads=dict(states=dict(type="StateHead")),
    decoder=dict(type="Bouts", change_cost="auto"),
    calibration="auto",
)
train_dataloader = dict(batch_size=8, sampler=dict(type="ClassBalancedSampler"), dataset=dict(length="auto"))
train_cfg = dict(max_iters="auto")
recipe = dict(folds=3, passes=25, min_iters=400, max_iters=6000, clip_seconds=dict(vjepa=4.4))
