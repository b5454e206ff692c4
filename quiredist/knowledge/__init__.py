"""Gene sets and networks: reading them, matching them to genes, and enrichment."""
