"""The multi-task C3D detector on MPII Cooking, split 1. `--splits 1 2 3 4 5 6 7` gives the mean of all seven."""

_base_ = ["_base_/models/c3d_multitask.py", "_base_/datasets/mpii.py", "_base_/schedules/c3d_multitask.py"]

_base_.model.post_processors[3].threshold = 0.5
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[10_000, 20_000])]
train_cfg = dict(max_iters=30_000)
