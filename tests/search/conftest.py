import pytest

from metricstudio.search import gallery


@pytest.fixture(params=["numpy", "compiled"])
def either_path(request, monkeypatch):
    """Run a test on small data through plain NumPy, as users get it, and again through the kernels."""
    if request.param == "compiled":
        monkeypatch.setattr(gallery, "SMALL_GALLERY", 0)
