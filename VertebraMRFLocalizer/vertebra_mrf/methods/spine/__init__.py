"""The whole scan: finding, choosing and naming vertebrae."""
