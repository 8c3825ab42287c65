# The public names. Each is loaded when it is first used.
from .curves import UNIT_ROUNDING as UNIT_ROUNDING
from .curves import Curve as Curve
from .scaler import FAR as FAR
from .scaler import CriteriaScaler as CriteriaScaler
from .scaler import OutOfRangeWarning as OutOfRangeWarning
from .scaler import quiet_about_range as quiet_about_range
from .words import sorted_words as sorted_words
from .words import spelling as spelling
