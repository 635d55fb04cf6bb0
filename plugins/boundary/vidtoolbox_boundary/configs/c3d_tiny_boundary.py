"""c3d_tiny with the boundary head."""

_base_ = "vidtoolbox::c3d_tiny"

model = dict(
    heads=dict(boundary=dict(type="BoundaryHead", input="pool4", loss_weight=2.0)),  # pool4 still tells early from late
    post_processors=[dict(type="RefineBoundaries"), *_base_.model.post_processors],
)
