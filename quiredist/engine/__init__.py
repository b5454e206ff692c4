"""Runs tasks on local threads or a cluster."""
