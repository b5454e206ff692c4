"""The latent overlapping group lasso."""

from quiredist.solvers.group_lasso.path import group_lasso_path
from quiredist.solvers.groups import Groups

__all__ = ["Groups", "group_lasso_path"]
