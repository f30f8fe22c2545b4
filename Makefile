PYTHON ?= python3
PIP = .venv/bin/pip install --quiet --constraint constraints.txt

.PHONY: install demo test lint

install: .venv/.installed

# fairseq builds from source on Python 3.11. Without isolation it uses this torch, and fetches no second one.
.venv/.installed: setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 13) else \
		"error: make needs Python 3.11 or 3.12, as in: make PYTHON=python3.12. For 3.10, see docs/install.md.")'
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip setuptools wheel cython numpy torch
	$(PIP) --no-build-isolation --editable '.[huggingface,ctranslate2,dev]'
	@touch $@

demo: install
	.venv/bin/serumpun recipe demo --work work/demo

test: install
	.venv/bin/python -m pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/shellcheck --external-sources recipes/*.sh recipes/*.sbatch .ci/run
