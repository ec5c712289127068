"""Printing kernels. A printer decides nothing: `ascendc` spells statements, and the templates have the frames."""
