"""Regression of a vertebra's pose and points from image patches."""
