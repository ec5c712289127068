"""Whether a result is right, and whether a formula is stable."""
