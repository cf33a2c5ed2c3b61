"""Exports the surveyed and the fresh models, with seeded weights.

Usage: python -m tgbench.survey_models FOLDER NAME...
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import transformers
from torch import Tensor, nn
from torchvision import models as vision

from . import survey_networks as own
from .export import write_answers, write_onnx
from .models import IMAGE, Formula, Model, untrained
from .store import Exported


class Picked(nn.Module):
    """One entry of what a module returns."""

    def __init__(self, module: nn.Module, key: str) -> None:
        super().__init__()
        self.module, self.key = module, key

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x)[self.key]


def network(module: nn.Module, *shape: int) -> Model:
    untrained(module, shape[1:])
    return Model(module, {"x": torch.randn(shape)}, ("y",))


def on_ids(module: nn.Module, count: int, *shape: int) -> Model:
    return Model(module, {"x": torch.randint(count, shape)}, ("y",))


def formula(name: str, outputs: int = 1, **inputs: Tensor) -> Model:
    return Model(Formula(name), inputs, tuple(f"y{i}" for i in range(outputs)))


def positive(*shape: int) -> Tensor:
    return 0.5 + torch.rand(shape)


def wav2vec() -> Model:
    config = transformers.Wav2Vec2Config(num_hidden_layers=2, attn_implementation="eager")
    return network(Picked(transformers.Wav2Vec2Model(config), "last_hidden_state"), 1, 16000)


def t5() -> Model:
    module = transformers.T5EncoderModel(transformers.T5Config())
    return on_ids(Picked(module, "last_hidden_state"), 32000, 3, 45)


def denoiser() -> Model:
    inputs = {"x": normal(1, 42), "voice": normal(1, 24).tanh(), "noise": normal(1, 96).tanh()}
    return Model(own.Denoiser(), inputs, ("gains", "voice_next", "noise_next"))


normal = torch.randn
UNTRAINED = {"aux_logits": False, "init_weights": False}
MODELS: dict[str, Callable[[], Model]] = {
    "unet": lambda: network(own.UNet(), 1, 3, 156, 164),
    "yolo": lambda: network(own.Detector(), 1, 3, 320, 320),
    "style": lambda: network(own.style(), 1, 3, 127, 129),
    "dcgan": lambda: network(own.dcgan(), 3, 100, 1, 1),
    "shufflenet": lambda: network(vision.shufflenet_v2_x1_0(), 1, *IMAGE),
    "regnet": lambda: network(vision.regnet_y_400mf(), 1, *IMAGE),
    "resnext": lambda: network(vision.resnext50_32x4d(), 1, 3, 127, 127),
    "squeezenet": lambda: network(vision.squeezenet1_1(), 1, 3, 227, 227),
    "densenet": lambda: network(vision.densenet121(), 1, 3, 131, 131),
    "googlenet": lambda: network(vision.googlenet(**UNTRAINED), 1, *IMAGE),
    "ghostnet": lambda: network(timm.create_model("ghostnet_100"), 1, 3, 161, 161),
    "convnext": lambda: network(timm.create_model("convnext_atto"), 3, 3, 160, 160),
    "cifar": lambda: network(own.cifar(), 32, 3, 32, 32),
    "lenet": lambda: network(own.lenet(), 1, 1, 32, 32),
    "video": lambda: network(own.video(), 1, 3, 15, 33, 33),
    "wavenet": lambda: network(own.wavenet(), 1, 1, 1000),
    "vocoder": lambda: network(own.vocoder(), 1, 80, 43),
    "conformer": lambda: network(own.conformer(), 1, 101, 144),
    "gru": lambda: network(own.Recurrent(nn.GRU(40, 96, 2)), 100, 1, 40),
    "bilstm": lambda: network(own.Recurrent(nn.LSTM(40, 96, 2, bidirectional=True)), 51, 3, 40),
    "lstm32": lambda: network(own.Recurrent(nn.LSTM(13, 150)), 25, 32, 13),
    "swin": lambda: network(vision.swin_t(), 1, *IMAGE),
    "mobilevit": lambda: network(timm.create_model("mobilevit_xxs"), 1, 3, 256, 256),
    "mixer": lambda: network(own.mixer(), 1, 99, 200),
    "encoder32": lambda: network(own.encoder(), 32, 19, 72),
    "pointnet": lambda: network(own.pointnet(), 3, 3, 501),
    "recommender": lambda: on_ids(own.Recommender(), 10000, 32, 27),
    "mixture": lambda: formula("mixture", x=normal(3001, 7), m=normal(11, 7), s=positive(11, 7)),
    "heat": lambda: formula("heat", u=normal(301, 299)),
    "options": lambda: formula("options", **{name: positive(50001) for name in "sktv"}),
    "correlation": lambda: formula("correlation", x=normal(2001, 37)),
    "pendulums": lambda: formula("pendulums", 2, angle=normal(1001), speed=normal(1001)),
    "inception": lambda: network(vision.inception_v3(**UNTRAINED), 1, 3, 299, 299),
    "mnasnet": lambda: network(vision.mnasnet1_0(), 3, 3, 159, 159),
    "lraspp": lambda: network(
        Picked(vision.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None), "out"),
        *(1, 3, 257, 257),
    ),
    "edsr": lambda: network(own.edsr(), 1, 3, 63, 47),
    "pvt": lambda: network(timm.create_model("pvt_v2_b0"), 1, *IMAGE),
    "wav2vec": wav2vec,
    "t5": t5,
    "haversine": lambda: formula("haversine", **{name: normal(30001) / 3 for name in "abcd"}),
    "kriging": lambda: formula("kriging", x=normal(201, 5), known=normal(301, 5), w=normal(301)),
    "denoiser": denoiser,
}


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        print(f"exporting {name}", file=sys.stderr)
        torch.manual_seed(0)
        model, exported = MODELS[name](), Exported(Path(folder), name)
        model.module.eval()
        write_onnx(model, exported.onnx, dynamo=False)
        write_answers(model, exported)


if __name__ == "__main__":
    main()
