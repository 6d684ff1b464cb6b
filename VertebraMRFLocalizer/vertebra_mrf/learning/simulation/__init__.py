"""Simulated disease: changes to the voxels of real scans that carry landmarks and masks along."""
