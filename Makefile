PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test test-unit lint tools generate bench bench-placement bench-web growth soak

demo: install ## Serve a simulated fleet at http://127.0.0.1:19817
	$(BIN)/kubecap serve --demo

install: .venv/runtime ## Put kubecap in .venv/bin

# More workers than cores, since the tests on real servers mostly wait.
test: lint ## Run every check and test
	$(BIN)/pytest --numprocesses=4 --dist=loadfile --no-loadscope-reorder $(ARGS)

test-unit: .venv/dev ## Run the quick tests, which need no outside tool
	$(BIN)/pytest --numprocesses=auto -m "not slow" $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: ## Put the real components that tests drive in .tools/bin
	tests/install-tools.sh

generate: .venv/dev ## Rewrite the files that are made from others
	$(BIN)/python -m exporter.metrics.reference docs/*.md
	$(BIN)/python -m grafana
	$(BIN)/python deploy/generate.py

bench: .venv/dev ## Compare with kube-scheduler on a real cluster of 30,000 pods
	$(BIN)/python -m tests.bench.peer $(ARGS)

bench-placement: .venv/dev ## Time fit and the simulations, beside a real kube-scheduler
	$(BIN)/python -m tests.bench.placement $(ARGS)

bench-web: .venv/dev ## Time the pages, the API, the rules and the dashboards at 150,000 pods
	$(BIN)/python -m tests.bench.web

growth: .venv/dev ## Measure large and odd fleets on the simulator
	$(BIN)/python -m tests.bench.growth $(ARGS)

soak: .venv/dev ## Look for leaks under long churn and many reloads
	$(BIN)/python -m tests.bench.soak $(ARGS)

.venv/runtime: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/dev: .venv/runtime requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
