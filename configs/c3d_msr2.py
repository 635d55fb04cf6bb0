"""The multi-task C3D detector on MSR Action II, trained on KTH."""

_base_ = ["_base_/models/c3d_multitask.py", "_base_/datasets/msr2.py", "_base_/schedules/c3d_multitask.py"]

_base_.model.post_processors[3].threshold = 0.5
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[8_000, 16_000])]
train_cfg = dict(max_iters=20_000)
