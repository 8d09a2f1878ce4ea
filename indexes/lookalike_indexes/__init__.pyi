from .arrays import Ids as Ids
from .arrays import Mask as Mask
from .arrays import Matrix as Matrix
from .arrays import Record as Record
from .arrays import Vector as Vector
from .metric import Metric as Metric
from .records import SpaceKind as SpaceKind

LOCK_FILE: str
