"""Table 3c: no shear."""

_base_ = "../c3d_thumos14.py"

_base_.train_dataloader.dataset.pipeline[0].max_degrees = 0
