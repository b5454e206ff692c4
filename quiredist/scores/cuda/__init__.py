"""What scores need to run on a GPU."""
