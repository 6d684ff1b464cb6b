"""Voxel grids in the patient's frame, and sampling from them."""
