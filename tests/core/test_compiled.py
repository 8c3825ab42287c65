import os
import subprocess
import sys

CALLER = """
from aggfit.core.compiled import compiled
from callee import rate

@compiled()
def total(x):
    return x * rate()

print(total(1), len(total.stats.cache_hits))
"""
CALLEE = """
from aggfit.core.compiled import compiled

@compiled()
def rate():
    return {}
"""


def run(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "caller.py"]
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_the_cache_serves_until_a_called_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert [run(tmp_path), run(tmp_path)] == [["2", "0"], ["2", "1"]]
    (tmp_path / "callee.py").write_text(CALLEE.format(3))
    assert run(tmp_path) == ["3", "0"]


def test_code_runs_where_no_folder_is_writable(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["2", "0"]
    assert not list(tmp_path.rglob("*.nbi"))
