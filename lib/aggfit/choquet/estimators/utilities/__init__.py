"""Learn what the cells are worth: each criterion's curve, and the values of gaps. Start at alternation.py."""
