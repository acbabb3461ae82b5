"""Cross-validation, the measuring of gains, and pictures."""
