import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """One for the whole run, so that the model's runtime is compiled once."""
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setenv("ASCENDGEN_CACHE", str(folder))
    return folder
