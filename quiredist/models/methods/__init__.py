"""Recipes for models."""
