"""Table 3c: shear of up to 40 degrees."""

_base_ = "../c3d_thumos14.py"

_base_.train_dataloader.dataset.pipeline[0].max_degrees = 40
