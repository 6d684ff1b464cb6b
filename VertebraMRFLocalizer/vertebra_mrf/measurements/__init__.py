"""Measurements and findings: heights, fractures, density, pedicles, the canal and angles."""
