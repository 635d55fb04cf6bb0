"""Finds the actions in your own videos in one pass, with no tuning."""

_base_ = ["_base_/models/two_streams.py", "_base_/schedules/adamw_cosine.py"]

_vjepa = dict(type="Pretrained", name="facebook/vjepa2-vitl-fpc16-256-ssv2", frames=16, crop_size=128, brighten=True)

model = dict(
    type="OnePassDetector",
    streams=dict(
        motion=dict(quick=True),
        picture=dict(type="PictureEncoder", mirror="auto"),
        vjepa=dict(
            type="LinearProbe", backbone=_vjepa, every="auto", zoom="auto", mirror="auto", network="auto", c="auto"
        ),
    ),
    class_strides="auto",
    neck=dict(type="TemporalPyramid", levels="auto", level_convs=True, dropout=0.1),
    heads=dict(
        classes=dict(type="PointClassHead"), boundaries=dict(type="PointBoundaryHead"), steps=dict(type="StepClassHead")
    ),
    reach=(1.5, 6),  # two levels learn each action, which makes more of few examples
    post_processors=[dict(type="ActionOrder"), dict(type="SoftNMS", sigma=0.3, k=None)],
    calibration="auto",
    min_score="auto",
)
train_dataloader = dict(batch_size=8, sampler=dict(type="ClassBalancedSampler"), dataset=dict(length="auto"))
train_cfg = dict(max_iters="auto")
recipe = dict(
    folds=3,
    passes=40,
    quick_share=0.625,
    one_fold_from=200,
    min_iters=400,
    max_iters=6000,
    least_labels=dict(picture=100),
    clip_seconds=dict(vjepa=4.4),
)
