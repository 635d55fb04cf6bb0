"""The multi-task detector with a narrow C3D at 32 px, which trains from scratch on a CPU in minutes."""

_base_ = ["_base_/models/c3d_multitask.py", "_base_/schedules/adamw_cosine.py"]

model = dict(
    backbone=dict(
        pretrained=None,
        widths=(16, 32, 48, 64, 64),
        fc_width=256,
        batch_norm=True,
        dropout=0.2,
        pixel_std=(58, 58, 58),
    ),
    heads={name: dict(dropout=0.2) for name in _base_.model.heads},
    preprocessing=dict(resize=(36, 36), crop=32),
)
train_dataloader = dict(batch_size=16)
train_cfg = dict(max_iters=1200, val_interval=400)
