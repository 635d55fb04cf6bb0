"""`tdn_workout` with its three temporal parts off, which leaves TSN."""

_base_ = "../tdn_workout.py"

model = dict(backbone=dict(short_term=False, long_term=False, temporal_conv=False))
