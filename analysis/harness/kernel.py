"""Jupyter kernels that can run side by side."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from jupyter_client.manager import AsyncKernelManager, KernelManager

_LONGEST_FOLDER = 60
"""A socket's whole path has room for about 100 bytes."""


class OwnKernel(KernelManager):
    """This environment's Python, whatever kernels the user has, on sockets that no other run can take."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kernel_spec_manager.kernel_dirs = []
        if os.name == "posix":
            self._sockets = TemporaryDirectory(dir=None if len(gettempdir()) < _LONGEST_FOLDER else "/tmp")
            self.transport, self.ip = "ipc", str(Path(self._sockets.name, "kernel"))


class AsyncOwnKernel(OwnKernel, AsyncKernelManager):
    """The same, for papermill."""
