"""API: 32 active pharmaceutical ingredients and solvents, in one table."""

from importlib.resources.abc import Traversable

from ramankit.spectra import Spectra
from ramankit.train.datasets.dataset import Dataset, Published, read_table


class Api(Dataset):
    name = "api"
    credit = "Flanagan and Glavin 2025, CC BY 4.0"
    page = "https://doi.org/10.6084/m9.figshare.27931131"
    files = (
        Published(
            "raman_spectra_api_compounds.csv",
            "https://ndownloader.figshare.com/files/50881917",
            spectra=3510,
            size=193_164_182,
            md5_record="https://api.figshare.com/v2/articles/27931131",
        ),
    )

    def read(self, file: Traversable, *companions: Traversable) -> Spectra:
        return read_table(file)
