"""Table 3a: draws balanced for the proposal task, with the class losses weighted."""

_base_ = "../c3d_thumos14.py"

train_dataloader = dict(sampler=dict(type="ProposalBalancedSampler"))
