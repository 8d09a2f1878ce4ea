"""How two vectors are compared."""

from enum import StrEnum


class Metric(StrEnum):
    L2 = "l2"  # Euclidean
    L1 = "l1"  # Manhattan
    COSINE = "cosine"  # one minus the cosine of the angle; vectors are stored at unit length
    NONE = "none"  # only stored and read back: no search structure is built
