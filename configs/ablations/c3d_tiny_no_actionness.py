"""`c3d_tiny` without the actionness head."""

_base_ = "../c3d_tiny.py"

model = dict(
    heads=dict(actionness=None),
    post_processors=[step for step in _base_.model.post_processors if step.type != "ActionnessWeighting"],
)
