"""A fitted model: how it scores, explains and saves itself. It needs no solver."""

from aggfit.choquet.model.fields import choquet_from_fields
from aggfit.choquet.model.integral import ChoquetModel, Coalition
from aggfit.choquet.model.outputs import Classes, Line
from aggfit.core.display import Maximum

__all__ = ["ChoquetModel", "Classes", "Coalition", "Line", "Maximum", "choquet_from_fields"]
