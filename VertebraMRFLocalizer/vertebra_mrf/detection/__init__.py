"""Candidate points for landmarks (thesis 3.3.2)."""
