"""Folds, held-out errors, contests between two models, and the bootstrap. Knows no model."""
