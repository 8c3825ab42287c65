"""What make does about its surroundings, with a stand-in for Python that says how it was called."""

import os
import shutil
import subprocess

import pytest

from analysis import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def make(folder, **variables):
    environment = {"PATH": os.environ["PATH"]} | variables
    return subprocess.check_output(["make", "--silent", "pictures"], cwd=folder, env=environment, text=True)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    (folder / ".venv/bin").mkdir(parents=True)
    for name in ["Makefile", "pyproject.toml", "constraints.txt"]:
        shutil.copy(ROOT / name, folder)
    (folder / ".venv/pyvenv.cfg").touch()
    (python := folder / ".venv/bin/python").write_text('#!/bin/sh\necho "$@" "[$MATPLOTLIBRC$MPLBACKEND]"\n')
    python.chmod(0o755)
    assert "install" in make(folder)
    return folder


@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_a_copied_or_renamed_checkout_installs_its_own_code_once(checkout, move):
    assert "install" not in make(checkout)
    for made in [checkout / "pyproject.toml", checkout / "constraints.txt", *checkout.glob(".venv/.*")]:
        os.utime(made, (1e9, 1e9))  # some makes count whole seconds
    other = move(checkout, checkout.with_name("another"))
    assert "-e .[notebooks]" in make(other)
    assert "install" not in make(other)


def test_a_users_style_reaches_no_figure(checkout):
    assert make(checkout, MATPLOTLIBRC="mine", MPLBACKEND="TkAgg") == "-m analysis.pictures [/dev/null]\n"
