SUPPORTED = -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))'
PYTHON ?= $(firstword $(foreach name,python3 python3.12 python3.11,$(shell $(name) $(SUPPORTED) 2>/dev/null && echo $(name))) python3)
PIP = .venv/bin/pip install --quiet --constraint constraints.txt

.PHONY: install demo check test lint

install: .venv/.installed

# fairseq builds from source on Python 3.11. Without isolation it uses this torch, and fetches no second one.
.venv/.installed: setup.py constraints.txt
	@$(PYTHON) $(SUPPORTED) || { echo "error: make needs Python 3.11 or 3.12. Install one, or name it, as in:" \
		"make PYTHON=/path/to/python3.12. For 3.10, see docs/install.md." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip setuptools wheel cython numpy torch
	$(PIP) --no-build-isolation --editable '.[huggingface,ctranslate2,tensorboard,dev]'
	@touch $@

demo: install
	.venv/bin/serumpun recipe demo --work work/demo

# The tests that train nothing, in under a minute.
check: install
	.venv/bin/python -m pytest --numprocesses 2 --dist loadfile -m "not slow"

test: install
	.venv/bin/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/shellcheck --external-sources recipes/*.sh recipes/*.sbatch .ci/run
