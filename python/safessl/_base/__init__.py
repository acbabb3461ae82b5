"""What every estimator shares: its life cycle, its parameters and its threads."""
