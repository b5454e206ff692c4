"""`evaluate`: methods on held-out samples."""
