import pytest

from bayes_core.runtime.parallel import SCHEDULER_VARIABLE


@pytest.fixture(autouse=True)
def unset_dask_scheduler(monkeypatch):
    monkeypatch.delenv(SCHEDULER_VARIABLE, raising=False)
