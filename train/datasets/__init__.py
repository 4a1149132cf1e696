"""The paper's three data sets, as their publishers distribute them."""

from ramankit.train.datasets.api import Api
from ramankit.train.datasets.bacteria import BacteriaId
from ramankit.train.datasets.dataset import Dataset
from ramankit.train.datasets.mlrod import Mlrod

DATASETS: dict[str, Dataset] = {dataset.name: dataset for dataset in (Mlrod(), BacteriaId(), Api())}
