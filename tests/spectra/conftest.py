import pytest

from ramankit.spectra import read


@pytest.fixture
def told(caplog):
    """Read a file, and give its spectra with everything that the user was told."""

    def run(path, **options):
        caplog.clear()
        with caplog.at_level("INFO"):
            return read(path, **options), "\n".join(caplog.messages).replace(str(path), "")

    return run
