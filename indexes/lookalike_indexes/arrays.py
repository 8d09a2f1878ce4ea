"""Names for the kinds of array that pass between the layers."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float32]
Matrix: TypeAlias = NDArray[np.float32]  # one vector a row
Record: TypeAlias = NDArray[np.uint8]  # bytes, of any length
Ids: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
