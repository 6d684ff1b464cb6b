"""Volumes, poses and meshes in the patient's frame."""
