"""Runs experiments: settings, trials, their cache, and papermill."""
