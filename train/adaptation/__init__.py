"""Adapting a model to another instrument without labels."""
