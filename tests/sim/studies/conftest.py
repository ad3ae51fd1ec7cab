import pytest

from tests.scripts.conftest import cli, refused

__all__ = ["cli", "refused"]


@pytest.fixture
def torch():
    """torch, with gradients off."""
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        yield torch
