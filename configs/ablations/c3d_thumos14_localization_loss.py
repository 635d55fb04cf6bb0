"""Table 3b: S-CNN's localization loss in place of actionness."""

_base_ = "c3d_thumos14_no_actionness.py"

model = dict(heads=dict(fc8=dict(loss=dict(type="LocalizationLoss"))))
