PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# That of the cluster's nodes, which may not be this machine's.
PLATFORM = linux/amd64

.PHONY: setup train compile test lint generated kube-image kube-secret

setup: $(VENV)/.installed

train: setup
	$(BIN)/dpppo train hetnet --out runs/hetnet --max-seconds 100

compile: setup
	$(BIN)/dpppo compile

# Installing and compiling take a core each.
test: setup
	$(MAKE) --no-print-directory -j2 compile $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: $(VENV)/.dev
	PATH="$(BIN):$$PATH" tools/generate_stubs.sh
	$(BIN)/python tools/build_dashboard.py > deploy/monitoring/dashboard.json

kube-image:
	deploy/publish-image.sh "$(IMAGE)" "$(PLATFORM)"

# Through a pipe, as other users can read a command line.
kube-secret:
	token=$$(openssl rand -hex 32) && \
		printf '{"stringData": {"token": "%s"}}' $$token | \
		kubectl -n dpppo patch secret dpppo-token --patch-file /dev/stdin

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	tools/install_torch.sh $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
