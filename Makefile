PYTHON ?= python3
# Tests mostly wait for servers, so more of them than cores can run at once.
WORKERS ?= 3
BIN := .venv/bin
INFLUXD_2 ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stream-ad/influxdb-2.7.12/influxd

# Tests start many interpreters, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: packages install demo test test-influxdb-2 lint settings promises

packages: .venv/packages

install: .venv/installed

demo: install
	$(BIN)/stream-ad demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder

# The storage tests against a real InfluxDB 2, which is built first unless INFLUXD_2 names one.
test-influxdb-2: install $(INFLUXD_2)
	INFLUXD_2=$(INFLUXD_2) $(BIN)/pytest tests/storage -k influx_2

$(INFLUXD_2):
	deploy/build-influxdb-2 $(@D)

lint: packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/settings.md from the models.
settings: install
	$(BIN)/python -m tests.manual.settings_page

# Adds what is new in the public surface to tests/promises/surface.txt.
promises: install
	$(BIN)/python -m tests.promises.surface

# With UV_TORCH_BACKEND=cpu in the environment, torch comes without its CUDA libraries.
.venv/packages: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "uv>=0.13"
	$(BIN)/uv pip install --system-certs --python $(BIN)/python --editable ".[dev]"
	touch $@

.venv/installed: .venv/packages
	@echo "Compiling the Monitor's loops, which takes a minute"
	$(BIN)/python -c "from stream_ad.monitoring.rehearsal import rehearse; rehearse()"
	touch $@
