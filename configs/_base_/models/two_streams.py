_image_network = dict(
    type="TDN",  # with one frame and no temporal part: a plain ResNet18
    depth=18,
    num_segments=1,
    short_term=False,
    long_term=False,
    temporal_conv=False,
    pretrained="timm/resnet18.tv_in1k",
)
# With no stream_weights given, the recipe chooses them.
model = dict(
    streams=dict(
        motion=dict(type="MotionEncoder", gap="auto", mirror="auto"),
        appearance=dict(type="ClipFeatures", backbone=_image_network, preprocessing=dict(resize=(128, 128), crop=128)),
    ),
    rate="auto",
)
