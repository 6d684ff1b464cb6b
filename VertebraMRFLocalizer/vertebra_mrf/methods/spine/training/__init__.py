"""Building the default model from a data set."""
