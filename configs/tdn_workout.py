"""`tdn_svw` for a few hundred clips on a CPU: smaller frames, fewer segments, and a short schedule."""

_base_ = "tdn_svw.py"

data = dict(_delete_=True)  # any layout, and every training video is trained on
model = dict(backbone=dict(num_segments=4), preprocessing=dict(resize=128, crop=112))
train_dataloader = dict(
    batch_size=6,
    dataset=dict(resize=160, pipeline=[dict(type="RandomCrop", short_side=(128, 160)), dict(type="RandomFlip")]),
)
# The paper's batch of 128 would give under two updates an epoch.
optim_wrapper = dict(accumulative_counts=2, optimizer=dict(lr=0.005))
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.1, end=30),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
train_cfg = dict(max_epochs=15, val_interval=None)
