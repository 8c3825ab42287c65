# Every path here is relative, so the checkout's own path may hold spaces.

BACKEND ?= auto
JOBS ?=
SCHEDULER ?=
PROFILE = paper
PARAMS =
BASE_PYTHON ?= python3

ifeq ($(filter-out 0,$(ACTIVE_ENV)),)
PYTHON = .venv/bin/python
ENV_READY = .venv/.has-notebooks $(if $(SCHEDULER),.venv/.has-cluster)
TEST_READY = .venv/.has-test
else
PYTHON = python
endif

export AGGFIT_SCHEDULER = $(SCHEDULER)
export JUPYTER_PREFER_ENV_PATH = 1
# Of all the kernels and workers of one run, the first to fall back from Gurobi makes this file and says so.
export AGGFIT_FALLBACK_FLAG := $(shell mktemp -u)
test lab: AGGFIT_FALLBACK_FLAG =
# A user's own style would change the figures, or stop them.
export MATPLOTLIBRC = /dev/null
unexport MPLBACKEND  # any other than Jupyter's own drops the inline figures

INDEX = notebooks/index.ipynb
NOTEBOOKS = $(sort $(wildcard notebooks/*/*.ipynb)) $(INDEX)
UNTIMED = $(patsubst %,notebooks/%.ipynb,beliakov/missing_data herin/integral herin/recovery beliakov/stability)
TIMED = notebooks/herin/scaling.ipynb notebooks/herin/monotonicity.ipynb
EXECUTE = $(PYTHON) -m analysis.execute
WORKERS = --backend '$(BACKEND)' $(if $(JOBS),--jobs '$(JOBS)')
# Only a full-size run with the recorded settings replaces data/results and figures/.
IN_PLACE = $(if $(PARAMS)$(filter-out paper,$(PROFILE)),,--output .)
OPTIONS = --profile '$(PROFILE)' $(IN_PLACE) $(WORKERS) $(foreach setting,$(PARAMS),-p '$(setting)')

.PRECIOUS: .venv/.has-%
.DEFAULT_GOAL = help
.NOTPARALLEL:  # the trials use every core already, and some are timed
.PHONY: all test quick lab clean help notebooks integral recovery scaling monotonicity stability \
	missing-data literal larger sensitivity extended beyond rivals bench multilinear judgements data reviews airport site supplement audit pins oldest pictures

all: $(ENV_READY) ## Reproduce both papers, and judge their claims
	$(EXECUTE) $(TIMED) --side-by-side $(OPTIONS)
	@# These share the cores, so that one's trials run while another starts or draws.
	echo $(UNTIMED) | xargs -n 1 -P $(if $(filter 1,$(JOBS)),1,2) $(EXECUTE) $(OPTIONS)
	$(EXECUTE) $(INDEX) --backend '$(BACKEND)' $(if $(IN_PLACE),--profile stored --output .,--profile '$(PROFILE)')
	@$(if $(IN_PLACE),$(PYTHON) -m analysis.reporting.agreement,echo "This run is not compared with the committed results, which are full size.")
	@echo "The verdicts are in $(if $(IN_PLACE),,build/$(PROFILE)/)figures/claims.md."

ifneq ($(and $(PARAMS),$(filter all quick,$(MAKECMDGOALS))),)
$(error PARAMS applies to one experiment, as in: make scaling PARAMS="noise=0.02")
endif

test: $(TEST_READY) ## Run ruff, mypy, import-linter, the tests, and every notebook
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -c 'from importlinter.cli import lint_imports_command as run; run()' --no-logo
	@# mypy takes one core, so the tests run beside it.
	$(PYTHON) -m mypy & types=$$!; \
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(PYTHON) -m pytest -q tests lib cli $(NOTEBOOKS) \
		--nbval-lax --nbval-current-env -n $(or $(JOBS),logical) --maxprocesses 8 --dist loadscope; \
	tests=$$?; wait $$types || { echo "mypy failed: see its lines above."; exit 1; }; exit $$tests

quick: $(ENV_READY) ## Run every notebook at a small size, into build/quick
	@# Small trials don't repay starting workers, so whole notebooks run side by side instead.
	echo $(filter-out $(INDEX),$(NOTEBOOKS)) | xargs -n 3 -P $(or $(JOBS),2) $(EXECUTE) --profile quick --backend '$(BACKEND)' --jobs 1
	$(EXECUTE) $(INDEX) --profile quick $(WORKERS)

lab: $(ENV_READY) ## Open the notebooks in JupyterLab
	$(PYTHON) -m jupyterlab $(INDEX) --ServerApp.root_dir=. --allow-root

# An experiment is a notebook and one line here.
run/%: $(ENV_READY)
	$(EXECUTE) notebooks/$*.ipynb $(OPTIONS)

integral: run/herin/integral ## Herin: Examples 1-2
recovery: run/herin/recovery ## Herin: Figures 1-2
scaling: run/herin/scaling ## Herin: Tables 1-3
monotonicity: run/herin/monotonicity ## Herin: Tables 4-6
stability: run/beliakov/stability ## Beliakov: Examples 1-2 and Table 1
missing-data: run/beliakov/missing_data ## Beliakov: Tables 2-3 and Figures 1-2
larger: run/herin/larger ## Judge Herin's claims on more simulations than the paper's ten
sensitivity: run/herin/sensitivity ## See which of Herin's verdicts survive other assumptions
extended: run/practice/fast_formulation ## Extend Herin's tables past the paper's sizes
beyond: run/practice/better_models run/practice/questioning ## Compare the search, ensembles and chosen questions with the papers' methods
rivals: run/practice/rivals ## Put the field's other methods into Herin's tables
multilinear: run/herin/multilinear ## Test Herin's claim that the method applies to the multilinear model
judgements: $(if $(ENV_READY),.venv/.has-peer) run/practice/real_judgements ## Compare our models with others on real tables
reviews: fetch/reviews $(if $(ENV_READY),.venv/.has-peer) run/herin/reviews ## Herin's model on real grant reviews
airport: fetch/airport run/beliakov/airport ## Beliakov's methods on a real survey

data: fetch/all ## Download the public tables into data/external
fetch/%: $(ENV_READY) $(if $(ENV_READY),.venv/.has-data)
	@$(PYTHON) -m analysis.download $*

literal: $(ENV_READY) ## Time Herin's programs as published at larger sizes, under time and memory caps
	$(PYTHON) -m analysis.herin.literal $(OPTIONS)

bench: $(ENV_READY) ## Measure speed and memory; CASES= picks some
	$(PYTHON) -m analysis.benchmarks $(CASES)

site: $(ENV_READY) $(if $(ENV_READY),.venv/.has-site) ## Build the notebooks and the manual as one offline site
	$(PYTHON) -m analysis.site

supplement: $(ENV_READY) ## Build one PDF of both papers' verdicts, tables and figures; needs pdflatex
	@$(PYTHON) -m analysis.reporting.supplement

pictures: $(ENV_READY) ## Draw the manual's pictures again
	$(PYTHON) -m analysis.pictures

notebooks: $(ENV_READY) ## Refresh the outputs in the committed notebooks from data/results
	$(EXECUTE) $(NOTEBOOKS) --refresh

audit: $(ENV_READY) ## Check that results, figures and notebook outputs come from BACKEND=open
	$(PYTHON) -m analysis.reporting.audit

pins: $(TEST_READY) ## Check that the pins have wheels for every supported Python and platform
	PYTHON='$(PYTHON)' bash .ci/pins

oldest: $(TEST_READY) ## Test the library on the oldest versions that pyproject.toml allows
	PYTHON='$(PYTHON)' bash .ci/oldest

clean: ## Delete build/, with its cached trials; keep .venv and the results
	rm -rf build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

help: ## List the targets and variables
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@printf '\n'
	@printf '  %-18s %s\n' \
		'BACKEND=open' 'auto (the default), open, gurobi, highs or piqp' \
		'JOBS=2' 'Worker processes; one per core by default' \
		'SCHEDULER=address' 'Run the trials on this Dask cluster' \
		'PROFILE=quick' 'Run an experiment small, into build/' \
		'PARAMS="seed=1"' 'Change settings of one experiment, into build/' \
		'ACTIVE_ENV=1' 'Use the active environment, not .venv' \
		'BASE_PYTHON=path' 'The Python that builds .venv'

# With no git history, keep the results as downloaded before they are overwritten, for `all` to compare with.
all run/herin/scaling run/herin/monotonicity run/beliakov/missing_data: | .downloaded
.downloaded:
	@git cat-file -e HEAD:./figures/claims.csv 2>/dev/null || { mkdir -p $@.part && cp figures/*.csv $@.part && mv $@.part $@; }

.venv/pyvenv.cfg:
	@$(BASE_PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "The pinned packages need Python 3.11 to 3.14: set BASE_PYTHON to one.")'
	@$(BASE_PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { echo "$(BASE_PYTHON) can't build an environment. On Debian or Ubuntu: sudo apt-get install python3-venv" >&2; exit 1; }
	$(BASE_PYTHON) -m venv .venv || { rm -f $@; exit 1; }

# The install points at this folder. In a copy it would run the original's code, so there it is made again.
.venv/.place: $(shell pwd -P | cmp -s - .venv/.place || echo moved) | .venv/pyvenv.cfg
	@pwd -P > $@
.PHONY: moved

# uv is several times quicker than pip, but it doesn't read pip's settings, such as a mirror.
PIP_INSTALL = $(PYTHON) -m pip install --quiet --disable-pip-version-check -c constraints.txt
UV_INSTALL = $(PYTHON) -m uv pip install --quiet --python $(PYTHON) --compile-bytecode -c constraints.txt
.venv/.has-%: pyproject.toml constraints.txt .venv/.place
	$(PIP_INSTALL) uv && $(UV_INSTALL) -e '.[$*]' || $(PIP_INSTALL) -e '.[$*]'
	@touch $@ $(if $(filter test,$*),.venv/.has-notebooks .venv/.has-cluster .venv/.has-data .venv/.has-site)
