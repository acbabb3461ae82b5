"""The members of a pool, their folds, and the trust that they earn."""
