"""What users call: thin, documented and typed."""
