# ONNX Runtime has no build for a later Python.
PYTHON ?= python$(shell cat .python-version)
# cpu, or cuda for a machine with an NVIDIA GPU
TORCH ?= cpu

BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode --python $(BIN)/python
TORCH_PIN := $(shell grep '^torch==' requirements.lock)

.PHONY: install demo test lint bench lock

install: .venv/installed

demo: install
	$(BIN)/hazecast up --demo

test: install
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# About an hour. It needs wrk and 8 GB of free disk. READINGS names real files for the model benchmarks.
bench: install
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.converting
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.scale 200 2000
ifdef READINGS
	$(BIN)/python -m benchmarks.decomposition $(READINGS)
	$(BIN)/python -m benchmarks.search $(firstword $(READINGS))
endif

# The secrets of docker-compose.yml.
.env:
	umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD HAZECAST_SERVICE_TOKEN HAZECAST_ADMIN_KEY; do \
		echo "$$name=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(24))')"; done > $@

# The GPU libraries are left out: torch pins its own.
lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --system-certs --upgrade --python $(BIN)/python --all-extras --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock
	sed -Ei '/^(nvidia-|cuda-|triton)/d' requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
ifeq ($(TORCH),cpu)
# The default build of torch brings 3 GB of GPU libraries. It works too, if this one is out of reach.
	UV_HTTP_RETRIES=0 $(INSTALL) --no-deps --default-index https://download.pytorch.org/whl/cpu '$(TORCH_PIN)' 2>/dev/null || \
		echo "Installing the default build of torch"
endif
	$(INSTALL) --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q hazecast services shared client migrations
	touch $@
