"""A cluster of Kubernetes pods."""
