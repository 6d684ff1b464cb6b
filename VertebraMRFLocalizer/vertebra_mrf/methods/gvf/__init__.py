"""The sparse MRF appearance model of Donner et al., for any image."""
