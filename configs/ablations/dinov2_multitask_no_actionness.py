"""`dinov2_multitask` without the actionness head."""

_base_ = "../dinov2_multitask.py"

model = dict(
    heads=dict(actionness=None),
    post_processors=[step for step in _base_.model.post_processors if step.type != "ActionnessWeighting"],
)
