"""Draw models in proportion to how well they explain the examples. Start at posterior.py."""
