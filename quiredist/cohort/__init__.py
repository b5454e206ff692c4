"""The samples of a study: their outcome, their design and the preparation of their values."""
