"""Between MRML nodes (RAS, under transforms) and the engine's values (LPS, in the world)."""
