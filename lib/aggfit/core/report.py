"""What a fit says about itself."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FitReport:
    """The `report_` of every estimator."""

    objective: float
    """The value minimised, at the answer."""
    converged: bool
    backends: tuple[str, ...]
    """The solvers whose answers were used, in order of first use."""
    n_iter: int
    scale: float = 1.0
    """The raw masses are `scale` times the model's."""
    nothing_learned: bool = False
    """The data gave no usable signal, so the model is the equal-weight mean."""
