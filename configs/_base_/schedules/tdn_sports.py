train_dataloader = dict(
    batch_size=2,
    dataset=dict(resize=320, pipeline=[dict(type="RandomCrop", short_side=(256, 320)), dict(type="RandomFlip")]),
)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=1e-4),
    accumulative_counts=64,  # times the batch size and the number of processes: the paper's batch of 128
    clip_grad=dict(max_norm=20),
)
param_scheduler = [dict(type="ReduceOnPlateauLR", monitor="top1", rule="greater", patience=10, min_value=0.0001)]
train_cfg = dict(max_epochs=100, val_interval=1)
