# The public names. Each is loaded when it is first used.
from .cells import MISSING as MISSING
from .cells import is_missing as is_missing
from .cells import parse_number as parse_number
from .reader import read_table as read_table
from .writer import as_latex as as_latex
from .writer import latex_table as latex_table
from .writer import spreadsheet_csv as spreadsheet_csv
