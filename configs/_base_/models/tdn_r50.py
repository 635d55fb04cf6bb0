model = dict(
    type="Recognizer",
    backbone=dict(type="TDN", depth=50, num_segments=16, pretrained="timm/resnet50.tv_in1k"),
    heads=dict(action=dict(type="ClassificationHead", input="segments", dropout=0.5, init_std=0.001)),
    sampling=dict(type="SegmentSampling", test_clips=1),
    preprocessing=dict(resize=256, crop=224, crops=1),
)
