# h5py has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PACKAGES := pretrain agents video benchmarks cli

.PHONY: install demo test lint types

install: .venv/.installed

.venv/.installed: setup.cfg pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

demo: install
	$(BIN)/python agents/reinforce.py --dataset demo --pretrain-epochs 15 --epochs 5

test: install
	$(BIN)/python -m pytest -n 2

lint: install .mypy_path
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.mypy_path $(BIN)/lint-imports

types: install .mypy_path
	cd .mypy_path && ../$(BIN)/mypy --config-file ../pyproject.toml

# Static tools cannot follow setup.cfg's package_dir, so they get the packages as symlinks.
.mypy_path:
	mkdir $@
	ln -s ../trimmer_env $@/trimmer_env
	for name in $(PACKAGES); do ln -s ../$$name $@/trimmer_$$name; done
