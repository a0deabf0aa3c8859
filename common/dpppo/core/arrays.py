"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
# Structured arrays and their items. Kernels read the fields as attributes, which NumPy's types can't express.
Records: TypeAlias = Any
Record: TypeAlias = Any


def record_type(**fields: type) -> np.dtype[Any]:
    """Its items have their fields as attributes, in plain Python as in a kernel."""
    return np.dtype((np.record, list(fields.items())), align=True)
