"""Kernels that nbval starts in parallel would race for TCP ports."""

import nbval.kernel

from analysis.harness.kernel import OwnKernel

nbval.kernel.KernelManager = OwnKernel
