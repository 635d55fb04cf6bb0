"""Table 4a: the fc8 loss alone."""

_base_ = "../c3d_msr2.py"

model = dict(heads=dict(conv5=None, fc6=None))
