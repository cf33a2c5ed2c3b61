"""Writes published models as ONNX files with their dynamic axes left dynamic, and their inputs.

Usage: python -m tgbench.zoo FOLDER NAME...
"""

import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skl2onnx
import torch
import transformers
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from . import oracle
from .store import Exported, Tensors

Axes = dict[int, str]
TOKENS: Axes = {0: "batch", 1: "seq"}
PIXELS: Axes = {0: "batch", 2: "height", 3: "width"}


class Call(nn.Module):
    """Gives a network the flat tuple of tensors that an exporter wants."""

    def __init__(self, network: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.network, *inputs)


def trace(
    path: Path, call: Call, examples: dict[str, tuple[Tensor, Axes]], outputs: Sequence[str]
) -> None:
    """The exporter fixes any axis whose example has an extent of 0 or 1."""
    torch.onnx.export(
        call.eval(),
        tuple(x for x, _ in examples.values()),
        path,
        input_names=list(examples),
        output_names=outputs,
        dynamic_shapes=(tuple(axes for _, axes in examples.values()),),
        external_data=False,
        verbose=False,
    )


def tokens(*shape: int) -> Tensor:
    return torch.randint(1000, 30000, shape)


def arrays(**tensors: Tensor) -> Tensors:
    return {name: x.numpy() for name, x in tensors.items()}


def distilbert(path: Path) -> Tensors:
    network = transformers.AutoModel.from_pretrained("distilbert/distilbert-base-uncased")
    call = Call(network, lambda net, ids, mask: net(ids, attention_mask=mask)[0])
    ids = tokens(2, 9)
    examples = {"input_ids": (ids, TOKENS), "attention_mask": (torch.ones_like(ids), TOKENS)}
    trace(path, call, examples, ["last_hidden_state"])
    ids = tokens(1, 128)
    return arrays(input_ids=ids, attention_mask=torch.ones_like(ids))


def cached_step(network: nn.Module, ids: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
    cache = transformers.DynamicCache()
    for layer, (key, value) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(key, value, layer)
    logits = network(ids, past_key_values=cache, use_cache=True).logits
    return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def distilgpt2(path: Path, *, past: int, seq: int) -> Tensors:
    network = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    heads, width = network.config.n_head, network.config.n_embd // network.config.n_head
    slots = [f"{i}.{kind}" for i in range(network.config.n_layer) for kind in ("key", "value")]
    examples = {"input_ids": (tokens(2, 3), TOKENS)}
    for slot in slots:
        examples[f"past.{slot}"] = torch.randn(2, heads, 5, width), {0: "batch", 2: "past"}
    trace(path, Call(network, cached_step), examples, ["logits", *(f"present.{s}" for s in slots)])

    with torch.no_grad():
        _, *cache = cached_step(network, tokens(1, past + 1))
    kept = {f"past.{s}": x[:, :, :past].contiguous() for s, x in zip(slots, cache, strict=True)}
    return arrays(input_ids=tokens(1, seq), **kept)


def whisper(path: Path, *, decoder: bool) -> Tensors:
    network = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    features = 0.5 * torch.randn(2, 80, 3000)
    if not decoder:
        call = Call(network.model.encoder, lambda net, x: net(x)[0])
        trace(path, call, {"input_features": (features, {0: "batch"})}, ["last_hidden_state"])
        return arrays(input_features=features[:1])

    def decode(net: nn.Module, ids: Tensor, audio: Tensor) -> Tensor:
        return net(decoder_input_ids=ids, encoder_outputs=(audio,), use_cache=False).logits

    with torch.no_grad():
        audio = network.model.encoder(features)[0]
    examples = {
        "input_ids": (tokens(2, 5), TOKENS),
        "encoder_hidden_states": (audio, {0: "batch", 1: "frames"}),
    }
    trace(path, Call(network, decode), examples, ["logits"])
    return arrays(input_ids=tokens(1, 16), encoder_hidden_states=audio[:1])


def detr(path: Path) -> Tensors:
    network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    examples = {"pixel_values": (torch.randn(2, 3, 160, 224), PIXELS)}
    trace(path, Call(network, lambda net, x: net(x)[:2]), examples, ["logits", "pred_boxes"])
    return arrays(pixel_values=torch.randn(1, 3, 480, 640))


def dinov2(path: Path) -> Tensors:
    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    examples = {"pixel_values": (torch.randn(2, 3, 112, 140), PIXELS)}
    trace(path, Call(network, lambda net, x: net(x)[0]), examples, ["last_hidden_state"])
    return arrays(pixel_values=torch.randn(1, 3, 224, 224))


def silero(path: Path) -> Tensors:
    """A chunk is 512 samples at 16 kHz, after the last 64 of the chunk before."""
    published = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    shutil.copyfile(str(published), path)
    chunk, state = 0.1 * torch.randn(1, 64 + 512), 0.1 * torch.randn(2, 1, 128)
    return arrays(input=chunk, state=state, sr=torch.tensor(16000))


def sklearn(path: Path) -> Tensors:
    """Without ZipMap, which would turn the probabilities into a list of dictionaries."""
    images, labels = load_digits(return_X_y=True)
    images = images.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(random_state=0)).fit(images, labels)
    onnx.save(skl2onnx.to_onnx(pipeline, images[:1], options={"zipmap": False}), path)
    return {"X": images[:16]}


WRITERS: dict[str, Callable[[Path], Tensors]] = {
    "distilbert": distilbert,
    "distilgpt2_prompt": partial(distilgpt2, past=0, seq=64),
    "distilgpt2_token": partial(distilgpt2, past=64, seq=1),
    "whisper_encoder": partial(whisper, decoder=False),
    "whisper_decoder": partial(whisper, decoder=True),
    "detr": detr,
    "dinov2": dinov2,
    "silero": silero,
    "sklearn": sklearn,
}


def free_dims(path: Path, inputs: Tensors) -> dict[str, int]:
    """The inputs' extents, under the names that tgcc gives the open dimensions."""
    return {
        dim.dim_param or f"{value.name}_dim{axis}": inputs[value.name].shape[axis]
        for value in onnx.load(path).graph.input
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
        if not dim.HasField("dim_value")
    }


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        print(f"exporting {name}", file=sys.stderr)
        torch.manual_seed(0)
        exported = Exported(Path(folder), name)
        inputs = WRITERS[name](exported.onnx)
        outputs = oracle.answer(exported, inputs)
        oracle.record(exported, inputs, outputs, free_dims(exported.onnx, inputs))


if __name__ == "__main__":
    main()
