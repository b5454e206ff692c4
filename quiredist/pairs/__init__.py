"""Tiles, sweeps and the one search over pairs."""
