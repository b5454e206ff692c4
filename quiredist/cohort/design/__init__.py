"""Who the samples are, and so which of them may be exchanged. `Design` needs NumPy alone."""

from quiredist.cohort.design.design import Design

__all__ = ["Design"]
