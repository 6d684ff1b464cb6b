"""Reading and writing scans, landmarks, data sets and models."""
