"""The window detector's three heads on a frozen DINOv2, which sees four small frames of each window."""

_base_ = "c3d_tiny.py"

_loss = dict(type="CrossEntropyLoss", weights="balanced")

model = dict(
    backbone=dict(_delete_=True, type="Pretrained", name="facebook/dinov2-small", frames=4, crop_size=112),
    preprocessing=dict(resize=(126, 126), crop=112),
    heads=dict(
        _delete_=True,
        proposal=dict(type="ProposalHead", input="segments", pool="flatten", dropout=0.2, loss=_loss),
        action=dict(type="ClassificationHead", input="segments", pool="flatten", dropout=0.2, loss=_loss),
        actionness=dict(type="ActionnessHead", input="segments", pool="flatten", dropout=0.2),
    ),
)
train_cfg = dict(max_iters=600, val_interval=None)
