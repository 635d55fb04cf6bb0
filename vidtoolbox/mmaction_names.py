"""What to write in place of MMAction2's config keys and part names."""

_ADVICE = {
    "dataset_type data_root data_root_val ann_file ann_file_train ann_file_val ann_file_test data_prefix VideoDataset "
    "RawframeDataset": "Give the training list as --data, and its videos' folder as --videos.",
    "train_pipeline": "Write the augmentation as train_dataloader.dataset.pipeline.",
    "val_pipeline test_pipeline Resize CenterCrop ThreeCrop": (
        "Write the sizes as model.preprocessing=dict(resize=256, crop=224, crops=1)."
    ),
    "val_dataloader test_dataloader val_cfg test_cfg": "Leave it out: the val and test parts come from the data.",
    "test_evaluator": "Write val_evaluator, which serves both.",
    "AccMetric": 'Write type="Accuracy".',
    "default_scope env_cfg log_level launcher file_client_args io_backend persistent_workers val_begin average_clips "
    "spatial_type consensus": "Leave it out.",
    "vis_backends": "Write it inside visualizer=dict(vis_backends=[...]).",
    "resume": "Add --resume to the command.",
    "auto_scale_lr": "Set optim_wrapper.optimizer.lr, or keep the batch with optim_wrapper.accumulative_counts.",
    "Recognizer2D Recognizer3D": 'Write type="Recognizer".',
    "ResNet ResNetTSM": (
        'Write type="TDN" with short_term=False and long_term=False. That is TSN with temporal_conv=False, and starts '
        "as TSM's shift with temporal_conv=True."
    ),
    "cls_head": 'Write heads=dict(action=dict(type="ClassificationHead")).',
    "TSNHead TSMHead I3DHead": 'Write type="ClassificationHead".',
    "in_channels": "Leave it out: a head takes its size from the output that its `input` names.",
    "dropout_ratio": "Write dropout.",
    "loss_cls": "Write loss.",
    "multi_class": "Leave it out: several labels for a video are found in the data.",
    "label_smooth_eps": 'Write loss=dict(type="CrossEntropyLoss", label_smoothing=0.1).',
    "class_weight": "Write weights.",
    "data_preprocessor": "Write the backbone's pixel_mean and pixel_std.",
    "blending MixupBlending": 'Write custom_hooks=[dict(type="MixupHook")].',
    "frozen_stages": "Give those layers lr_mult=0 in optim_wrapper.paramwise_cfg.custom_keys.",
    "partial_bn": 'Write norm_cfg=dict(type="BN", requires_grad=False) and norm_eval=True.',
    "SampleFrames": "Write the number of frames in the backbone, and how they are chosen as model.sampling.",
    "DecordInit DecordDecode PyAVInit PyAVDecode RawFrameDecode FormatShape PackActionInputs": (
        "Leave it out: a pipeline holds only augmentation."
    ),
    "Flip": 'Write type="RandomFlip".',
    "flip_ratio": "Write probability.",
    "RandomResizedCrop": 'Write type="MultiScaleCrop", or type="RandomCrop" with a short_side.',
    "input_size": "Leave it out: the size is model.preprocessing.crop.",
    "DefaultSampler": 'Write type="ShuffleSampler", or leave the sampler out.',
    "save_best": 'Write custom_hooks=[dict(type="BestWeightsHook")], with data.holdout_share=0.2.',
}
_BY_NAME = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def mmaction_advice(name: str, owner: str = "") -> str:
    """Sentences on a name that we do not know, if it is MMAction2's, and otherwise nothing."""
    advice = "Leave it out: there is one loop." if (owner, name) == ("train_cfg", "type") else _BY_NAME.get(name)
    return f"That is MMAction2's. {advice}" if advice else ""
