"""The published methods, put together from the parts of the one pipeline."""
