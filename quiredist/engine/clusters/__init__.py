"""Dask clusters: given, or started on SLURM or Kubernetes."""
