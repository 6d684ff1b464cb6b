"""Errors against reference landmarks (thesis 5.2)."""
