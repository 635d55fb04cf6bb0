"""Finds instants in your own videos, to the frame, with no tuning."""

_base_ = ["_base_/schedules/adamw_cosine.py"]

model = dict(
    type="Spotter",
    streams=dict(motion=dict(type="MotionEncoder", gap="auto", mirror="auto")),
    rate="auto",
    neck=dict(type="DilatedSteps", layers="auto"),
    heads=dict(instants=dict(type="InstantHead")),
    calibration="auto",
    min_score="auto",
)
train_dataloader = dict(batch_size=8, sampler=dict(type="ClassBalancedSampler"), dataset=dict(length="auto"))
train_cfg = dict(max_iters="auto")
recipe = dict(folds=3, passes=10, min_iters=400, max_iters=6000)
