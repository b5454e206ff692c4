"""A cluster of SLURM jobs."""
