import numpy as np
import torch

from vidtoolbox import testing
from vidtoolbox.models import ClipLabels
from vidtoolbox.registry import MODELS, POST_PROCESSORS
from vidtoolbox.structures import Segments


def test_parts_keep_their_contracts():
    testing.check_head(dict(type="BoundaryHead"))
    testing.check_loss(dict(type="BoundaryLoss"), classes=False)
    testing.check_post_processor(dict(type="RefineBoundaries"), fields={"boundary_offsets": (2,)})


def test_the_offsets_with_no_loss_move_a_window_onto_its_action():
    window, action, offsets = torch.tensor([[4.0, 8.0]]), torch.tensor([[5.0, 8.4]]), torch.tensor([[0.25, 0.1]])
    one = torch.ones(1)
    head = MODELS.build(dict(type="BoundaryHead"), shapes={"features": (4,)})
    assert head.loss(offsets, ClipLabels(one, one * 0.7, one, window, action, one)) < 1e-9
    found = Segments(segment=window.numpy(), boundary_offsets=offsets.numpy())
    assert np.allclose(POST_PROCESSORS.build(dict(type="RefineBoundaries"))(found, 10).segment, action)


def test_config_gives_boundaries_off_the_frame_grid():
    frames = np.array([found.start * 25 for found in testing.check_config("c3d_tiny_boundary")])
    assert np.abs(frames - frames.round()).max() > 1e-4
