optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=1e-4, momentum=0.9, weight_decay=5e-4),
    paramwise_cfg=dict(custom_keys={"heads.fc8": dict(lr_mult=100)}),
    clip_grad=dict(max_norm=40),
)
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[15_000, 30_000])]
train_cfg = dict(max_iters=40_000)
