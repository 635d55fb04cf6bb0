"""Table 3d: without the proposal head."""

_base_ = "../c3d_thumos14.py"

model = dict(
    heads=dict(proposal=None),
    post_processors=[step for step in _base_.model.post_processors if step.type != "VideoLevelWeighting"],
)
