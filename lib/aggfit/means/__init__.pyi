# The public names. Each is loaded when it is first used.
from .deviation import best_weights as best_weights
from .fitting import Bilevel as Bilevel
from .generators import NAMED_POWERS as NAMED_POWERS
from .generators import as_generator as as_generator
from .generators import weighted_terms as weighted_terms
from .objective import MeanProblem as MeanProblem
from .objective import Weights as Weights
from .objective import row_weights as row_weights
