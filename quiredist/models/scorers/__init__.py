"""The kinds of fitted model."""
