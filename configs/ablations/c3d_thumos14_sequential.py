"""Table 2a: S-CNN's three networks, trained one after another by one command."""

_base_ = "../c3d_thumos14.py"

model = dict(
    type="CascadeDetector",
    heads=dict(_delete_=True, fc8=dict(type="ClassificationHead", loss=dict(type="LocalizationLoss"))),
    post_processors=_base_.model.post_processors[2:],
)
_proposal = {
    "model.type": "ProposalNetwork",
    "model.heads": dict(fc8=None, proposal=dict(type="ProposalHead")),
    "model.post_processors": [],
    "train_dataloader.sampler.type": "ProposalBalancedSampler",
    "optim_wrapper.paramwise_cfg.custom_keys": {"_delete_": True, "heads.proposal": dict(lr_mult=100)},
}
_classifier = {"model.type": "WindowDetector", "model.heads.fc8.loss.type": "CrossEntropyLoss"}
stages = dict(proposal=dict(changes=_proposal, into="gate"), classifier=dict(changes=_classifier))
train_dataloader = dict(sampler=dict(unlabelled_share=0))
