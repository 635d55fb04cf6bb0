"""A narrow ResNet18-TDN at 64 px that trains from scratch on a CPU in minutes."""

_base_ = ["_base_/models/tdn_r50.py", "_base_/schedules/adamw_cosine.py"]

model = dict(
    backbone=dict(depth=18, width=16, num_segments=8, pretrained=None),
    heads=dict(action=dict(dropout=0.2, init_std=0.01)),
    sampling=dict(test_clips=2),
    preprocessing=dict(resize=72, crop=64),
)
train_dataloader = dict(
    batch_size=8,
    sampler=dict(type="ClassBalancedSampler"),
    dataset=dict(pipeline=[dict(type="RandomCrop", short_side=(64, 84))]),  # no flip: left and right may be classes
)
train_cfg = dict(max_iters=600, val_interval=200)
