"""The one-pass detector on the two-stream I3D features of THUMOS14 that ActionFormer's authors publish."""

data = dict(path="data/thumos", format=dict(type="ActivityNet", train_on_validation=True))
model = dict(
    type="OnePassDetector",
    reader=dict(type="features", stride=4, window=16, fps="../annotations/thumos14.json"),
    streams=dict(i3d=dict(type="StoredFeatures", channels=2048)),
    rate=7.5,
    width=512,
    neck=dict(type="TemporalPyramid", levels=6),
    heads=dict(classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead")),
    post_processors=[dict(type="SoftNMS", sigma=0.5, k=200)],
)
train_dataloader = dict(batch_size=2, dataset=dict(length=2304, stretch=0))
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=1e-4, weight_decay=0.05),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.01, end=500),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
train_cfg = dict(max_iters=6000, val_interval=1000)
