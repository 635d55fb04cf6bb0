"""c3d_tiny on Charades, whose actions overlap."""

_base_ = "vidtoolbox::c3d_tiny"

data = dict(path="data/charades", format=dict(type="Charades"))
model = dict(labels_per_window=5)
