"""Networks of genes, from the formats of the public databases."""
