"""Between arrays of frames, lines and pixels, and streams of rows."""

import numpy as np
from numpy.typing import ArrayLike


def framing(a: np.ndarray) -> str:
    return f"flowframe width={a.shape[2]} height={a.shape[1]}"


def flat(**columns: ArrayLike) -> dict[str, np.ndarray]:
    return {name: np.ravel(values) for name, values in columns.items()}
