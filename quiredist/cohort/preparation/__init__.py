"""What happens to values before any analysis: transforms, probes, gaps and filters."""
