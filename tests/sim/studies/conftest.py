from tests.scripts.conftest import cli, refused

__all__ = ["cli", "refused"]
