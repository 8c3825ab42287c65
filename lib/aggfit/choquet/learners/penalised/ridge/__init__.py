"""One ridge step, (P_k), solved fast. Start at step.py."""
