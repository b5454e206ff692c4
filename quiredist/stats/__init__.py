"""Permutations, folds, significance, metrics and intervals: arrays in, arrays out."""
