"""Table 2a: the sequential baseline on half of the trimmed videos."""

_base_ = "c3d_thumos14_sequential.py"

data = dict(trimmed=dict(share=0.5))
