# Balanced weights undo whatever imbalance the sampler leaves, so the sampler alone chooses the paper's strategy.
_loss = dict(type="CrossEntropyLoss", weights="balanced")

model = dict(
    type="WindowDetector",
    backbone=dict(type="C3D", pretrained="weights/c3d_sports1m_pretrain_20201016-dcc47ddc.pth"),
    heads=dict(
        proposal=dict(type="ProposalHead", loss=_loss),
        fc8=dict(type="ClassificationHead", loss=_loss),
        fc6=dict(type="ClassificationHead", input="fc6", auxiliary=True, loss=_loss),
        conv5=dict(type="ClassificationHead", input="conv5", pool="flatten", auxiliary=True, loss=_loss),
        actionness=dict(type="ActionnessHead"),
    ),
    preprocessing=dict(resize=(128, 171), crop=112),
    post_processors=[
        dict(type="ActionnessWeighting"),
        dict(type="VideoLevelWeighting", alpha=1.0),
        dict(type="DurationPrior"),
        dict(type="NMS", threshold=0.4),
        dict(type="TopK", k=200, per_minute=60),
    ],
)
train_dataloader = dict(
    batch_size=30,
    sampler=dict(type="ClassBalancedSampler"),
    dataset=dict(pipeline=[dict(type="RandomShear", max_degrees=25), dict(type="CornerCrop"), dict(type="RandomFlip")]),
)
