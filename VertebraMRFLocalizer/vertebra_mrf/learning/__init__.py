"""Networks, the patches that they read, and augmentation."""
