"""Local descriptors and their dissimilarities (thesis 3.4 and 3.5)."""
