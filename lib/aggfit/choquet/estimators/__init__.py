"""The scikit-learn estimators, and how they choose C."""
