from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Real spectra and vendor files, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return folder
