"""The detector's three heads on tdn_tiny's backbone."""

_base_ = "c3d_tiny.py"

model = dict(
    backbone=dict(_delete_=True, type="TDN", depth=18, width=16, num_segments=8),
    heads=dict(fc6=None, conv5=None),  # C3D's layers
    preprocessing=dict(resize=(54, 54), crop=48),
)
