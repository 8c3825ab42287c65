# The public names. Each is loaded when it is first used.
from .bootstrap import MIN_GROUPS as MIN_GROUPS
from .bootstrap import Sources as Sources
from .bootstrap import interval as interval
from .heldout import N_FOLDS as N_FOLDS
from .heldout import Errors as Errors
from .heldout import HeldOut as HeldOut
from .heldout import TableFolds as TableFolds
from .heldout import has_many_groups as has_many_groups
from .heldout import misordered as misordered
from .ranking import Ranking as Ranking
from .ranking import group_codes as group_codes
from .ranking import share_in_order as share_in_order
