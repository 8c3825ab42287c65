"""Set functions: coalitions, their transforms and terms, monotonicity, and indices of importance."""
