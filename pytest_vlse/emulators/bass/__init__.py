"""Bayesian adaptive spline surfaces, after Francom and Sanso (2020)."""

from pytest_vlse.emulators.bass.model import BASS

__all__ = ["BASS"]
