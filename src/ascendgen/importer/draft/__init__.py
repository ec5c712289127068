"""Turns what was read of an operator into the parts of a spec, and those into YAML."""
