"""Low-level features (thesis 3.3.1)."""
