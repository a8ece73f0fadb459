PYTHON ?= python3
LOCAL_UV := .uv/bin/uv
UV ?= $(or $(shell command -v uv),$(LOCAL_UV))
BIN := .venv/bin

.PHONY: run test check bench calibrate soak pictures install-app install-dev install-peers

run: install-app
	$(BIN)/bayescope $(FLAGS)

test: check
	$(BIN)/python -m tests.browser.install_programs
	$(BIN)/python -m bayes_ui.startup
	$(BIN)/pytest -n 2 --dist loadfile

check: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install-dev install-peers
	$(BIN)/python -m tests.browser.install_programs
	$(BIN)/python -m benchmarks $(ONLY)

calibrate: install-app
	$(BIN)/python -m benchmarks.calibrate

soak: install-dev
	$(BIN)/python -m benchmarks.soak

pictures: install-dev
	$(BIN)/python -m tests.browser.install_programs
	$(BIN)/python -m docs.make_pictures

# uv finds or fetches the Python in .python-version, and replaces a .venv that was made with another.
install-app: | $(filter $(LOCAL_UV),$(UV))
	$(UV) sync --inexact

install-dev install-peers: install-%: | $(filter $(LOCAL_UV),$(UV))
	$(UV) sync --inexact --extra $*

# Outside the checkout, because pyenv would obey .python-version and fail where 3.14 is not installed.
$(LOCAL_UV):
	cd / && $(PYTHON) -m pip install --quiet --upgrade --only-binary :all: --target "$(CURDIR)/.uv" uv \
		|| { echo "Bayescope sets itself up with uv. Install uv, or pip for $(PYTHON), and try again."; exit 1; }
