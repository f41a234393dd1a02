PYTHON ?= python$(shell cat .python-version)
TRIALS ?= 30
BIN := .venv/bin
PC9_REPOSITORY := https://github.com/williamlavery/pinn-reaction-diffusion-2dt
PC9_COMMIT := 06eba1d0033d3a84ae4c8913efb2db7a4b0606b4
PC9 ?= results/pc9/main/data/split_csvs

.DEFAULT_GOAL := help
.PHONY: help install train test ui sweep paper patience bench lock

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

install: .venv/installed  ## Build the environment in .venv

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

# pip would compile on one core, and the libraries' own tests too.
.venv/installed: .venv/pyvenv.cfg pyproject.toml requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint requirements.lock --editable '.[dev]'
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib src
	touch $@

# Only where there is no data/ at all: a pull into one that exists could delete files.
data: | install
	$(BIN)/dvc pull --quiet --remote example data.dvc || $(BIN)/dvc pull data.dvc

train: install | data  ## Learn the equation of the cells in data/, which starts as a simulated example
	$(BIN)/dvc repro

test: install  ## Run ruff, mypy and the tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy src
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

ui: install  ## Serve the MLflow UI on this machine
	$(BIN)/cellpde ui --config conf/params.yaml

sweep: install | data  ## Run the study in conf/sweep.yaml, up to TRIALS trials
	$(BIN)/cellpde sweep data --config conf/params.yaml --config conf/sweep.yaml --out results/sweep --trials $(TRIALS)

paper: install $(if $(filter file,$(origin PC9)),results/pc9)  ## Run the paper's protocol on its data, from PC9=folder or else its repository
	$(BIN)/cellpde fit '$(PC9)' --config conf/pc9.yaml --preset paper --out results/paper --overwrite

patience: install $(if $(filter file,$(origin PC9)),results/pc9)  ## Run the paper's study of patience on the same data
	$(BIN)/cellpde patience '$(PC9)' --config conf/pc9.yaml --out results/patience --overwrite

results/pc9:
	git init --quiet $@.partial
	git -C $@.partial fetch --depth 1 $(PC9_REPOSITORY) $(PC9_COMMIT)
	git -C $@.partial checkout --quiet FETCH_HEAD -- main/data/split_csvs
	mv $@.partial $@

bench: install  ## Measure accuracy and speed; DATA=folder adds the public data sets, and BESIDE=src another release
	$(BIN)/python benchmarks/plate.py
	$(BIN)/python benchmarks/worlds.py
	$(BIN)/python benchmarks/worlds.py --tracks --out results/bench/tracked.csv
	$(BIN)/python benchmarks/accuracy.py
	$(if $(DATA),$(BIN)/python benchmarks/public_data.py '$(DATA)')
	$(if $(DATA),$(BIN)/python benchmarks/plate_public.py '$(DATA)')
	$(BIN)/python benchmarks/populations.py $(if $(DATA),--data '$(DATA)')
	$(BIN)/python benchmarks/design.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/speed.py $(if $(DATA),--data '$(DATA)') $(if $(BESIDE),--beside '$(BESIDE)')

lock: install  ## Pin what is now in .venv; lines with a platform marker stay as they are
	$(BIN)/pip list --format freeze --exclude cellpde --exclude pip \
		$$(sed -n 's/^\([^=]*\)==.*;.*/--exclude \1/p' requirements.lock) > .venv/pins
	grep ';' requirements.lock | cat - .venv/pins | sed 's/+cpu//' | LC_ALL=C sort -fs -t= -k1,1 -o requirements.lock
