import pytest


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of the time of a tiny experiment."""
    monkeypatch.setattr("rmlang.viz.plot_files.PLOT_FORMATS", ())
