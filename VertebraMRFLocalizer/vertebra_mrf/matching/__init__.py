"""The sparse MRF appearance model: candidates, qualities and the match (thesis chapter 4)."""
