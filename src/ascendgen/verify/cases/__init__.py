"""Cases drawn from a spec: their attributes, shapes and elements."""
