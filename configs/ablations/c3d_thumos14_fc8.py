"""Table 1: the fc8 loss alone."""

_base_ = "../c3d_thumos14.py"

model = dict(heads=dict(conv5=None, fc6=None))
