"""Table 4b: the fc8 loss alone."""

_base_ = "../c3d_mpii.py"

model = dict(heads=dict(conv5=None, fc6=None))
