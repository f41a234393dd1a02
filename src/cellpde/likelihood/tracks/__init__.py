"""What tracks say of single cells: their own D, persistence and variety, and how often they divide and die."""

from cellpde.likelihood.tracks.motion import motion_of
from cellpde.likelihood.tracks.record import Interval, Motion

__all__ = ["Interval", "Motion", "motion_of"]
