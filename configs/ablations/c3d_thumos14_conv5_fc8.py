"""Table 1: the conv5 and fc8 losses."""

_base_ = "../c3d_thumos14.py"

model = dict(heads=dict(fc6=None))
