"""Table 2b: half of the trimmed videos."""

_base_ = "../c3d_thumos14.py"

data = dict(trimmed=dict(share=0.5))
