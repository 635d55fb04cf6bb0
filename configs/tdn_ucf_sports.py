"""ResNet50-TDN on UCF Sports, with a seeded, stratified 75/25 split."""

_base_ = ["_base_/models/tdn_r50.py", "_base_/datasets/ucf_sports.py", "_base_/schedules/tdn_sports.py"]
