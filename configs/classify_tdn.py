"""`classify --fine-tune`: ResNet50-TDN from ImageNet, for thousands of clips and a GPU."""

_base_ = ["_base_/models/tdn_r50.py", "_base_/schedules/adamw_cosine.py"]

model = dict(backbone=dict(num_segments=8))
train_dataloader = dict(
    batch_size=8,
    sampler=dict(type="ClassBalancedSampler"),
    dataset=dict(pipeline=[dict(type="MultiScaleCrop")]),  # no flip: left and right may be classes
)
optim_wrapper = dict(optimizer=dict(lr=1e-4))
train_cfg = dict(max_iters="auto")
recipe = dict(passes=30, min_iters=500, max_iters=100_000)
