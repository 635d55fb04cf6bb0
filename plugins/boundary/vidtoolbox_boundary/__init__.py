"""Moves the window detector's boundaries off the frame grid of its windows."""

from vidtoolbox_boundary.head import BoundaryHead
from vidtoolbox_boundary.loss import BoundaryLoss
from vidtoolbox_boundary.refine import RefineBoundaries

__all__ = ["BoundaryHead", "BoundaryLoss", "RefineBoundaries"]
