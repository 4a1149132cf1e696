"""Print the seconds that an epoch takes: python epoch.py textbook|ramankit NETWORK DEVICE BATCH SPECTRA EPOCHS

Each side has a process of its own, because importing `ramankit.train` changes how PyTorch allocates memory.
The labels are random, so that no run stops early. The first epoch warms up, and is left out.
"""

import sys
from statistics import median
from time import perf_counter

import numpy as np

CLASSES = 15


def textbook(name, device, batch, rows, labels, epochs):
    import plain_models
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    data = TensorDataset(torch.from_numpy(rows), torch.from_numpy(labels))
    training, validation = torch.utils.data.random_split(data, [0.8, 0.2])
    network = plain_models.MODELS[name](1024, CLASSES).to(device)
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)
    for _ in range(epochs):
        start = perf_counter()
        network.train()
        for spectra, targets in DataLoader(training, batch, shuffle=True):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(spectra.to(device)), targets.to(device)).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            sum(
                (network(x.to(device)).argmax(1) == y.to(device)).sum().item() for x, y in DataLoader(validation, batch)
            )
        yield perf_counter() - start


def ramankit(name, device, batch, rows, labels, epochs):
    from ramankit.spectra import Spectra
    from ramankit.train import RamanClassifier

    spectra = Spectra(np.arange(1024) + 200, rows, labels)
    choices = {"device": device, "batch_size": batch, "lr": 1e-4, "epochs": epochs, "precision": "float32"}
    trained = RamanClassifier(model=name, recipe="paper", **choices).fit(spectra)
    return [record["seconds"] for record in trained.checkpoint_.history]


if __name__ == "__main__":
    side, name, device, *numbers = sys.argv[1:]
    batch, count, epochs = map(int, numbers)
    rows, labels = np.random.default_rng(0).random((count, 1024), np.float32), np.arange(count) % CLASSES
    train = {"textbook": textbook, "ramankit": ramankit}[side]
    print(median(list(train(name, device, batch, rows, labels, epochs))[1:]))
