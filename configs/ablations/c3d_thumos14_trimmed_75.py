"""Table 2b: three quarters of the trimmed videos."""

_base_ = "../c3d_thumos14.py"

data = dict(trimmed=dict(share=0.75))
