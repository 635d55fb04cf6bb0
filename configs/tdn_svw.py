"""ResNet50-TDN on Sports Videos in the Wild, split 1. `--splits 1 2 3` gives the mean of all three."""

_base_ = ["_base_/models/tdn_r50.py", "_base_/datasets/svw.py", "_base_/schedules/tdn_sports.py"]
