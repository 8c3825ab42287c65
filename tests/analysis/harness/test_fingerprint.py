import grimp
import pytest

import aggfit
from analysis import ROOT
from analysis.harness.fingerprint import computing_files, fingerprint


def test_the_whole_library_counts_and_an_experiments_presentation_does_not():
    files = computing_files("analysis.beliakov.trials")
    assert set(ROOT.glob("lib/aggfit/**/*.py")) <= set(files.values())
    assert files["aggfit"].samefile(aggfit.__file__)
    assert {"analysis.beliakov.data", "analysis.harness.stopwatch"} <= files.keys()
    assert not {"analysis.beliakov.plots", "analysis.reporting.claims"} & files.keys()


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
