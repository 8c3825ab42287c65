# The public names. Each is loaded when it is first used.
from .curves import Curve as Curve
from .effects import CLEAR as CLEAR
from .effects import MORE_THAN_A_HINT as MORE_THAN_A_HINT
from .effects import Effects as Effects
from .effects import is_squeezed as is_squeezed
from .effects import loss_of as loss_of
from .effects import sharing as sharing
from .scaler import FAR as FAR
from .scaler import UNIT_ROUNDING as UNIT_ROUNDING
from .scaler import CriteriaScaler as CriteriaScaler
from .scaler import OutOfRangeWarning as OutOfRangeWarning
from .scaler import quiet_about_range as quiet_about_range
from .words import sorted_words as sorted_words
from .words import spelling as spelling
