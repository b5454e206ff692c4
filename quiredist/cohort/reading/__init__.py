"""From a table, a frame or an AnnData to a cohort."""
