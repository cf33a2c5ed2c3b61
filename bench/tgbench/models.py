"""Each workload as a PyTorch module with its inputs, pretrained or seeded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import timm
import torch
import torchvision
import transformers
from matplotlib import cbook
from PIL import Image
from torch import Tensor, nn

from .formulas import FORMULAS
from .workloads import MINILM_LENGTHS

IMAGE = (3, 224, 224)
CALIBRATION_BATCH = 4  # With 7x7 maps at the end, about 200 samples for each channel.


@dataclass(frozen=True)
class Model:
    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: tuple[str, ...]
    elementwise_flops: int = 0  # PyTorch counts only products and convolutions.


class Formula(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.formula = FORMULAS[name]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.formula(torch, *inputs)


class LstmStep(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(40, 128)
        self.dense = nn.Linear(128, 12)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
        h, c = self.cell(x, (h, c))
        return self.dense(h).softmax(-1), h, c


class MiniLm(nn.Module):
    """The network in the published ONNX file, for its f64 answer and its FLOP count."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
        self.bert.pooler = None

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor) -> Tensor:
        return self.bert(input_ids=ids, attention_mask=mask, token_type_ids=types)[0]


def mlp() -> Model:
    layers = nn.Linear(48, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 12)
    return Model(nn.Sequential(*layers), {"x": torch.randn(1, 48)}, ("y",))


def lstm() -> Model:
    inputs = {"x": torch.randn(1, 40), "h": torch.randn(1, 128).tanh(), "c": torch.randn(1, 128)}
    return Model(LstmStep(), inputs, ("y", "h_next", "c_next"))


def adam() -> Model:
    count = 2**18
    inputs = {
        "p": 0.02 * torch.randn(count),  # Small, or a wrong step would hide in the tolerance.
        "g": torch.randn(count),
        "m": 0.3 * torch.randn(count),
        "v": 0.1 + torch.rand(count),
        "step": torch.tensor([1000.0]),
    }
    return Model(Formula("adam"), inputs, ("p_next", "m_next", "v_next"), 14 * count)


def nbody() -> Model:
    bodies = 512
    inputs = {"position": torch.randn(bodies, 3), "mass": 0.5 + torch.rand(bodies)}
    return Model(Formula("nbody"), inputs, ("force",), 18 * bodies**2)


def rmsnorm() -> Model:
    rows, width = 128, 768
    inputs = {name: torch.randn(rows, width) for name in ("x", "residual", "gate")}
    inputs["weight"] = 0.5 + torch.rand(width)
    return Model(Formula("rmsnorm"), inputs, ("y",), 10 * rows * width)


def untrained(module: nn.Module, shape: tuple[int, ...]) -> Model:
    """Makes fresh weights behave like trained ones.

    Exporters drop zero biases and unit scales, and under untrained batch norms the activations
    vanish, which would hide a wrong result.
    """
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
        module.eval()
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1.0
                layer.train()
        module(torch.randn(CALIBRATION_BATCH, *shape))
    return Model(module, {"x": torch.randn(1, *shape)}, ("y",))


def dscnn() -> Model:
    def unit(convolution: nn.Conv2d) -> list[nn.Module]:
        return [convolution, nn.BatchNorm2d(64), nn.ReLU()]

    layers = unit(nn.Conv2d(1, 64, (10, 4), stride=2, padding=(5, 1)))
    for _ in range(4):
        layers += unit(nn.Conv2d(64, 64, 3, padding=1, groups=64)) + unit(nn.Conv2d(64, 64, 1))
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 12)]
    return untrained(nn.Sequential(*layers), (1, 49, 10))


def pretrained(name: str) -> Model:
    """A pretrained classifier, on a photograph so that its top classes stand apart."""
    module = timm.create_model(name, pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg"))
    return Model(module, {"x": transform(photograph)[None]}, ("y",))


def minilm(length: int) -> Model:
    ids = torch.randint(1000, 30000, (1, length))
    inputs = {
        "input_ids": ids,
        "attention_mask": torch.ones_like(ids),
        "token_type_ids": torch.zeros_like(ids),
    }
    return Model(MiniLm(), inputs, ("last_hidden_state",))


MODELS: dict[str, Callable[[], Model]] = {
    "mlp": mlp,
    "lstm": lstm,
    "adam": adam,
    "nbody": nbody,
    "rmsnorm": rmsnorm,
    "dscnn": dscnn,
    "mobilenetv3": lambda: untrained(torchvision.models.mobilenet_v3_small(), IMAGE),
    "mobilenetv2": lambda: untrained(torchvision.models.mobilenet_v2(), IMAGE),
    "efficientnet": lambda: untrained(torchvision.models.efficientnet_b0(), IMAGE),
    "resnet18": partial(pretrained, "resnet18.a1_in1k"),
    "resnet50": partial(pretrained, "resnet50.a1_in1k"),
    "vit": lambda: untrained(timm.create_model("vit_small_patch16_224"), IMAGE),
    "vit_trained": partial(pretrained, "vit_small_patch16_224.augreg_in21k_ft_in1k"),
    **{name: partial(minilm, length) for name, length in MINILM_LENGTHS.items()},
}


def create(name: str) -> Model:
    torch.manual_seed(0)
    model = MODELS[name]()
    model.module.eval()
    return model
