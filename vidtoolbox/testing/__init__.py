"""Ready checks of each kind of part's contract, for a plugin's tests. Each takes the part's config.

A check raises AssertionError, saying what is wrong.
"""

from vidtoolbox.demo.footage import make_clips, make_long_videos
from vidtoolbox.testing.data_parts import (
    check_format,
    check_frame_sampler,
    check_metric,
    check_post_processor,
    check_reader,
    check_sampler,
    check_transform,
)
from vidtoolbox.testing.model_parts import (
    check_backbone,
    check_config,
    check_encoder,
    check_head,
    check_loss,
    check_neck,
)

__all__ = [
    "check_backbone",
    "check_config",
    "check_encoder",
    "check_format",
    "check_frame_sampler",
    "check_head",
    "check_loss",
    "check_metric",
    "check_neck",
    "check_post_processor",
    "check_reader",
    "check_sampler",
    "check_transform",
    "make_clips",
    "make_long_videos",
]
