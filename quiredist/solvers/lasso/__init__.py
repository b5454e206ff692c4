"""The lasso over genes, their products and network edges."""

from quiredist.solvers.lasso.path import lasso_path
from quiredist.solvers.products import ProductDesign

__all__ = ["ProductDesign", "lasso_path"]
