"""Levels, landmark codes and the vertebra's own frame."""
