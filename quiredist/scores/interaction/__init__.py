"""The likelihood-ratio test of two genes' product, behind a screen of matrix products."""

from quiredist.scores.interaction.score import Interaction

__all__ = ["Interaction"]
