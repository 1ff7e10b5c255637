import pytest

from harken.cli import main


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """With tiny and the models for speakers. It has been moved since it was written."""
    folder = tmp_path_factory.mktemp("package")
    assert main(["package", "tiny", "--speakers", "-o", str(folder / "first")]) == 0
    return (folder / "first").rename(folder / "moved here")
