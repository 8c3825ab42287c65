"""A documented command and import path: see `analysis.harness.execute`."""

from analysis.harness.execute import *  # noqa: F403
from analysis.harness.execute import main

if __name__ == "__main__":
    main()
