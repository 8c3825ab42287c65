"""A documented command and import path: see `analysis.harness.execute`."""

import sys

if __name__ == "__main__":
    # nbformat's jsonschema would spend over a second building this optional parser, which it doesn't use.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]

from analysis.harness.execute import *  # noqa: F403
from analysis.harness.execute import main

if __name__ == "__main__":
    main()
