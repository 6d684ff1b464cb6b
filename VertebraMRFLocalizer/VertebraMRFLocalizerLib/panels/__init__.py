"""The widgets, one file per panel. They show the scene and call the logic."""
