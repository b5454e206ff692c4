"""The Dataset and its store, its genes, sheets, preparation, outcome and design."""
