"""Networks by name. Nothing here imports PyTorch until one is built."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ramankit.errors import UsageError

if TYPE_CHECKING:
    from ramankit.models.networks.network import Network

PUBLISHED = {
    "deepcnn": "ramankit.models.networks.deepcnn:DeepCNN",
    "sanet": "ramankit.models.networks.sanet:SANet",
    "ramannet": "ramankit.models.networks.ramannet:RamanNet",
    "transformer": "ramankit.models.networks.transformer:Transformer",
    "ramanformer": "ramankit.models.networks.ramanformer:RamanFormer",
}
NETWORKS = PUBLISHED | {
    "bandnet": "ramankit.models.networks.bandnet:BandNet",
    "bandnet-small": "ramankit.models.networks.bandnet:SmallBandNet",
    "linear": "ramankit.models.networks.linear:Linear",
}


def network_class(name: str) -> type:
    """The class behind a registered name or `package.module:Class`, which may lie in the current folder."""
    from torch import nn

    module, _, attribute = NETWORKS.get(name.lower(), name).partition(":")
    if not attribute or not module or module.startswith("."):
        raise UsageError(f"unknown model {name!r}: choose from {', '.join(NETWORKS)}, or give package.module:Class")
    if name.lower() not in NETWORKS and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise UsageError(f"cannot load the model {name}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise UsageError(f"the model {name} is not a subclass of torch.nn.Module")
    return found


def build(name: str, points: int, classes: int) -> "Network":
    from ramankit.models.networks.network import Network, UserNetwork

    try:
        module = network_class(name)(points, classes)
    except TypeError as error:
        raise UsageError(f"the model {name} must be built as Class(points, classes): {error}") from error
    return module if isinstance(module, Network) else UserNetwork(points, classes, module)
