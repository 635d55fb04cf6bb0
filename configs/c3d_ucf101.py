"""C3D as a plain classifier on UCF101, split 1, from Sports-1M weights."""

_base_ = ["_base_/datasets/ucf101.py"]

model = dict(
    type="Recognizer",
    backbone=dict(type="C3D", pretrained="weights/c3d_sports1m_pretrain_20201016-dcc47ddc.pth"),
    heads=dict(action=dict(type="ClassificationHead")),
    sampling=dict(type="DenseSampling", test_clips=10),
    preprocessing=dict(resize=128, crop=112),
)
train_dataloader = dict(batch_size=30, dataset=dict(pipeline=[dict(type="RandomCrop"), dict(type="RandomFlip")]))
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=5e-4),
    accumulative_counts=8,  # a batch of 240 in one process
    clip_grad=dict(max_norm=40),
)
param_scheduler = [dict(type="MultiStepLR", milestones=[20, 40])]
train_cfg = dict(max_epochs=45, val_interval=5)
