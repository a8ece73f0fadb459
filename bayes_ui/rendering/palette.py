"""The colours and marker shapes of components and runs, for both themes."""

import colorsys

import numpy as np

from bayes_core import limits

# Based on Okabe–Ito and Paul Tol: distinct under common colour vision deficiencies, on white and on near-black.
_BASE_COLOURS = (
    *("#2b83c6", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#56b4e9", "#8c6bd6", "#999933", "#a6761d", "#ee6677"),
)
_RUN_COLOURS = ("#7b61ff", "#e5397f", "#00a6a6", "#868e96")
_GOLDEN_ANGLE = 0.381966  # as a fraction of the hue circle


def _generate_colour(index: int) -> str:
    red, green, blue = colorsys.hls_to_rgb(index * _GOLDEN_ANGLE % 1, (0.42, 0.52, 0.62)[index % 3], 0.55)
    return f"#{int(255 * red):02x}{int(255 * green):02x}{int(255 * blue):02x}"


COLOURS = _BASE_COLOURS + tuple(map(_generate_colour, range(len(_BASE_COLOURS), limits.COMPONENTS.maximum)))
RGB = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS], dtype=np.float32)
SHAPES = ("circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "x")
GREY = "#868e96"  # for elements of static charts that belong to no component
RUN_DASHES = ("solid", "dash", "dot", "dashdot")


def to_rgba(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"


def get_colour(index: int, opacity: float = 1.0) -> str:
    """Return the CSS colour of the cluster, topic or class at `index`."""
    return to_rgba(COLOURS[index], opacity)


def get_shape(index: int) -> str:
    """Return the Plotly marker symbol of the cluster, topic or class at `index`."""
    return SHAPES[index % len(SHAPES)]


def get_run_colour(index: int) -> str:
    """Return the hex colour of the algorithm or chain at `index`. It differs from every component's."""
    return _RUN_COLOURS[index % len(_RUN_COLOURS)]


def blend_colours(weights: np.ndarray) -> np.ndarray:
    """Mix the components' colours.

    Parameters
    ----------
    weights : ndarray of shape (..., n_components)
        Sums to 1 along the last axis.

    Returns
    -------
    ndarray of shape (..., 3)
        RGB bytes.
    """
    return (weights.astype(np.float32) @ RGB[: weights.shape[-1]] + 0.49).astype(np.uint8)
