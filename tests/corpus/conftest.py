import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file under tmp_path, byte for byte, and give its path."""

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
