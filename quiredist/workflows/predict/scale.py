"""Notices new data that is plainly not on the training's scale."""

import numpy as np

from quiredist.io.names import listing
from quiredist.models.model import Model

FAR = 2.5  # training standard deviations, for the median of many values
LARGEST_LOG = 20  # the log2 of a million
SPREAD_RATIO = 5
ENOUGH = 10  # samples to measure a spread

_CURE = "Transform and normalise it as the training data was before trusting these predictions."


def scale_warning(model: Model, x: np.ndarray, samples: np.ndarray) -> str | None:
    """`x` is [sample, the model's gene], with a value in every row."""
    known = ~np.isnan(x)
    if not known.any():
        return None
    means, spreads = model.preparation.means, model.preparation.spreads
    distances = np.abs(model.preparation.standardise(x))
    new, old = np.median(x[known]), np.median(np.broadcast_to(means, x.shape)[known])
    if (distance := np.median(distances[known])) > _limit(known.sum()):
        sign = f"its values lie {distance:,.1f} standard deviations from the training means"
    # Unlogged genes spread so widely that their logs lie within two deviations of the mean.
    elif np.nanmax(x) < LARGEST_LOG and (known & (means > 3 * LARGEST_LOG)).sum() >= 3:
        sign = "its values are far smaller"
    elif (far := np.nanmedian(distances, axis=1) > _limit(known.sum(axis=1)) + 1).any():
        return (
            f"{far.sum():,} of {len(far):,} samples seem to be on another scale than the training "
            f"data: {listing(samples[far])}. Check them before trusting their predictions."
        )
    elif (ratio := _spread_ratio(x, spreads)) > SPREAD_RATIO or ratio < 1 / SPREAD_RATIO:
        sign = f"its genes spread {ratio:.2g} times as much"
    else:
        return None
    return (
        f"The data seems to be on another scale than the training data: {sign} (the model's genes "
        f"are typically {new:.3g} here and were {old:.3g}). {_CURE}"
    )


def _limit(n_values: np.ndarray) -> np.ndarray:
    """The median of a few values strays further by chance."""
    return FAR + 3 / np.sqrt(n_values)


def _spread_ratio(x: np.ndarray, spreads: np.ndarray) -> float:
    usable = (np.isfinite(x).sum(axis=0) >= ENOUGH) & (spreads > 0)
    ratios = np.nanstd(x[:, usable], axis=0) / spreads[usable]
    return float(np.median(ratios)) if usable.any() else 1.0
