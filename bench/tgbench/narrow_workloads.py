"""The workloads of the sections that give up precision for speed, and their targets."""

from dataclasses import dataclass

from .workloads import Kind


@dataclass(frozen=True)
class Trained:
    title: str
    kind: Kind
    classifier: bool


TRAINED = {
    "minilm128": Trained("MiniLM-L6, 128 tokens", Kind.DENSE, classifier=False),
    "vit_trained": Trained("ViT-small/16", Kind.DENSE, classifier=True),
    "resnet50": Trained("ResNet-50", Kind.CONVOLUTIONAL, classifier=True),
}
SAMPLES = 8  # The photographs or paragraphs that each is judged on.
REDUCED_MEAN_TARGET = 1.8  # The fastest peer's time in f32 over tgcc's.
REDUCED_TARGET = 1.5  # The same for each workload.
COSINE_TARGET = 0.9999  # Of each sentence's embedding to the one in f32.


@dataclass(frozen=True)
class Quantized:
    title: str
    source: str  # The trained workload that it is made from.


QUANTIZED = {
    "r50qdq": Quantized("ResNet-50, static, QDQ", "resnet50"),
    "r50qop": Quantized("ResNet-50, static, QOperator", "resnet50"),
    "minilmdyn": Quantized("MiniLM-L6, dynamic", "minilm128"),
    "minilmqdq": Quantized("MiniLM-L6, static, QDQ", "minilm128"),
    "minilmnbits": Quantized("MiniLM-L6, MatMulNBits", "minilm128"),
}
QUANTIZED_TARGET = 1.2  # The time of ONNX Runtime without saturation over tgcc's.
