"""`enrich`: selected genes against gene sets."""
