"""Reads C++ as the operator's build would: finds headers, preprocesses, parses and folds constants."""
