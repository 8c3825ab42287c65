# The environment may set the first kind too. The second must be typed: tcsh, for one, exports a GROUP.
FIT_INHERITED := DATA TARGET SETTINGS OUT IGNORE USE LOWER HIGHER LEVELS SCALE FAMILY SHEET
FIT_TYPED := GROUP KIND RESPONDENT WEIGHT AVAILABLE LAYOUT PAIRS WINNER LOSER PEAKED UNORDERED GAP_CODES \
	BOUNDS SAME_SCALE MODEL TERMS GAPS MONOTONE METHOD MAX_ORDER GENERATOR UNIT TOP SHIFT RESAMPLES \
	HEADER_ROW SEPARATOR DECIMAL ENCODING MISSING TEXT
typed_among = $(foreach name,$(1),$(if $(findstring command,$(origin $(name))),$(name)))
FIT_VARIABLES := $(FIT_INHERITED) $(call typed_among,$(FIT_TYPED))

# Values reach Python through the environment, unexpanded, so that spaces, quotes and $ arrive as typed.
unexport $(FIT_VARIABLES)
$(foreach name,$(FIT_VARIABLES),$(eval fit: export AGGFIT_$(name) := $$(value $(name))))
fit: export PYTHONUTF8 = 1
fit: export AGGFIT_BACKEND = $(BACKEND)
fit: export AGGFIT_JOBS = $(JOBS)
fit: export AGGFIT_TYPED = $(call typed_among,$(.VARIABLES))

.PHONY: fit
fit: $(ENV_READY) ## Fit your own table: make fit DATA=file TARGET=column (see docs/own-data.md)
	@$(PYTHON) -m analysis.own_data
