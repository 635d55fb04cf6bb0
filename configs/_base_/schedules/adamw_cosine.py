optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.05),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.1, end=30),
    dict(type="CosineAnnealingLR", by_epoch=False),
]
