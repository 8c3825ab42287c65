import subprocess
import sys

import grimp
import pytest

import aggfit
from analysis.harness.fingerprint import computing_files, fingerprint


def test_what_a_trial_imports_counts_and_nothing_else():
    files = computing_files("analysis.herin.trials")
    assert files["aggfit"].samefile(aggfit.__file__)
    behind_a_stub, loaded_by_name = "aggfit.choquet.estimators.selection", "aggfit.backends.highs"
    assert {"aggfit.papers.herin", "analysis.herin.data", behind_a_stub, loaded_by_name} <= files.keys()
    assert not {"aggfit.choquet.estimators.ranker", "analysis.reporting.claims"} & files.keys()


def test_every_module_that_a_trial_loads_counts():
    script = (
        "import sys; from analysis.beliakov import trials; print(*sys.modules);"
        "from analysis.herin import trials; print(*sys.modules)"
    )
    first, both = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    counted = set()
    for loaded, module in [(first, "analysis.beliakov.trials"), (both, "analysis.herin.trials")]:
        counted |= computing_files(module).keys()
        folders = {"analysis", "analysis.beliakov", "analysis.herin", "analysis.harness"}  # these run nothing
        ours = {name for name in loaded.split() if name.split(".")[0] in ("aggfit", "analysis")}
        assert ours - folders <= counted


def test_a_fingerprint_is_the_same_on_every_python(tmp_path, monkeypatch):
    (tmp_path / "pinned.py").write_text(
        "class A:\n    def f(self, x=None, *, y=0):\n        return f'{x!r:>{y}} \"é\"', u'', b'', {**x}\n",
        encoding="utf-8",
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert fingerprint("pinned") == "a4e7d2ab5a0e90e8"


def test_no_trial_of_ours_imports_code_that_does_not_count():
    graph = grimp.build_graph("analysis", cache_dir=None)
    modules = [module for module in graph.modules if "trial" in module]
    assert "analysis.beliakov.trials" in modules
    for module in modules:
        assert graph.find_upstream_modules(module) <= computing_files(module).keys(), module


@pytest.mark.parametrize(
    ("module", "file"),
    [("lone", "lone.py"), ("mine.plots", "mine/plots.py"), ("mine.site.trials", "mine/site/trials.py")],
)
def test_a_trials_own_file_counts_wherever_it_is(module, file, tmp_path, monkeypatch):
    path = tmp_path / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x = 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = fingerprint(module)
    path.write_text("x = 2")
    assert fingerprint(module) != before


def test_a_trial_without_a_file_is_refused():
    with pytest.raises(ValueError, match="module's file"):
        fingerprint("__main__")
