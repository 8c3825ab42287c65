"""Many models from resampled data: how sure a formula is, and what to ask next."""
