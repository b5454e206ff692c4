"""`predict`: a model on new samples."""
