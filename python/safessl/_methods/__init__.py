"""The published methods and their baselines, one file each."""
