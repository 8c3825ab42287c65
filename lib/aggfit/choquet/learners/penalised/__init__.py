"""Herin's learners: Algorithm 1, Algorithm 2, L1 and L2, without the matrix P."""
