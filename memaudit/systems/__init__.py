"""One mapping or small module per memory system."""
