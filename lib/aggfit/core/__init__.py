"""What every other folder needs: array types, checks of input, memory limits and atomic writes."""
