"""Folds, held-out errors, and the bootstrap. Knows no model."""
