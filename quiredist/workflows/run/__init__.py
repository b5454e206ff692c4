"""`run`: a whole study."""
