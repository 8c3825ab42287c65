"""Examples in, masses out."""
