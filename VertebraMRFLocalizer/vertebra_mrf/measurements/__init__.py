"""Heights, discs, angles and density."""
