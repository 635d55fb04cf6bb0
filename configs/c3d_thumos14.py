"""The multi-task C3D detector on THUMOS14, trained on its validation videos and UCF101's clips of the 20 classes."""

_base_ = ["_base_/models/c3d_multitask.py", "_base_/datasets/thumos14.py", "_base_/schedules/c3d_multitask.py"]
