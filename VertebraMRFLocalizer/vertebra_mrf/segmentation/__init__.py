"""From landmarks to masks: seeds, the Active Appearance Model and the edge fit."""
