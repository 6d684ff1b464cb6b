"""What the buttons do, one file per concern. Nothing here imports qt."""
