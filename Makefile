PYTHON ?= python3.14
VENV ?= .venv
BIN := $(VENV)/bin
OUT ?= demo-out
ROOM ?= reading-room

.PHONY: demo app test lint benchmark phantom-model anatomy-model regions-model

# `make demo IN=FOLDER` reads your radiographs. ARGS="--sex female" passes options on.
demo: $(VENV)/.base
ifdef IN
	$(BIN)/boneage predict "$(IN)" --out "$(OUT)/yours/predictions.csv" --reports "$(OUT)/yours/reports" $(ARGS)
else
	$(BIN)/boneage demo --out "$(OUT)"
endif

app: $(VENV)/.base
	$(BIN)/boneage app --out "$(ROOM)" $(ARGS)

# Two processes share the cores, so PyTorch's idle threads must sleep and not spin.
test: $(VENV)/.dev
	OMP_WAIT_POLICY=passive $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --yes @biomejs/biome@2.6.13 ci --error-on-warnings
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

phantom-model: $(VENV)/.dev
	$(BIN)/python -c "from boneage.demo.phantoms import *; \
	write_phantoms(Path('runs/phantoms/images'), Path('runs/phantoms/labels.csv'), 320, seed=1)"
	$(BIN)/boneage train runs/phantoms/labels.csv --images runs/phantoms/images --out runs/phantoms/model \
	--config boneage/demo/recipe.toml
	cp runs/phantoms/model/*.* boneage/demo/model/

anatomy-model: $(VENV)/.dev
	$(BIN)/python -m boneage.training.anatomy joints ../shared/data/rsna runs/anatomy

regions-model: $(VENV)/.dev
	$(BIN)/python -m boneage.training.anatomy regions ../shared/data/rsna runs/anatomy

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@ $(VENV)/.base
