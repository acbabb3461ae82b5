"""The safe step: measures, `combine`, the base of the safe estimators, and their report."""
