"""Jupyter kernels that can run side by side."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.manager import AsyncKernelManager, KernelManager


class OwnKernel(KernelManager):
    """This environment's Python, whatever kernels the user has, on sockets that no other run can take."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kernel_spec_manager.kernel_dirs = []
        if os.name == "posix":
            self._sockets = TemporaryDirectory()
            self.transport, self.ip = "ipc", str(Path(self._sockets.name, "kernel"))


class AsyncOwnKernel(OwnKernel, AsyncKernelManager):
    """The same, for papermill."""
