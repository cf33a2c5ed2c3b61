"""The list of workloads: what each is called, who runs it, and the speed-up it should reach."""

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    """Decides which peers run a workload."""

    DENSE = "dense"
    FORMULA = "formula"
    CONVOLUTIONAL = "convolutional"


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    kind: Kind
    target: float  # The fastest peer's time over tgcc's.
    classifier: bool = False  # Pretrained, so its top five classes mean something.


SMALL = (
    Workload("mlp", "MLP 48-128-128-12", Kind.DENSE, 3),
    Workload("lstm", "LSTM step 40-128-12", Kind.DENSE, 3),
    Workload("adam", "Adam update, 2^18", Kind.FORMULA, 2.2),
    Workload("nbody", "N-body forces, 512", Kind.FORMULA, 15),
    Workload("rmsnorm", "Add, RMS norm, SiLU gate", Kind.FORMULA, 2.5),
)
NETWORKS = (
    Workload("dscnn", "DS-CNN keyword spotter", Kind.CONVOLUTIONAL, 1.3),
    Workload("mobilenetv3", "MobileNetV3-small", Kind.CONVOLUTIONAL, 1.7),
    Workload("mobilenetv2", "MobileNetV2", Kind.CONVOLUTIONAL, 1.3),
    Workload("efficientnet", "EfficientNet-B0", Kind.CONVOLUTIONAL, 1.6),
    Workload("resnet18", "ResNet-18", Kind.CONVOLUTIONAL, 1.7, classifier=True),
    Workload("resnet50", "ResNet-50", Kind.CONVOLUTIONAL, 1.3, classifier=True),
    Workload("minilm16", "MiniLM-L6, 16 tokens", Kind.DENSE, 1.5),
    Workload("minilm128", "MiniLM-L6, 128 tokens", Kind.DENSE, 1.17),
    Workload("vit", "ViT-small/16", Kind.DENSE, 1.17),
)
WORKLOADS = {workload.name: workload for workload in SMALL + NETWORKS}

# MiniLM as published, with its batch and sequence length symbolic, and its fixed-length copies.
SYMBOLIC_MINILM = "minilm"
MINILM_LENGTHS = {"minilm16": 16, "minilm77": 77, "minilm128": 128}


@dataclass(frozen=True)
class Published:
    """A model as its users have it, which zoo.py exports."""

    title: str
    flags: tuple[str, ...] = ()  # For tgcc. "{inputs}" stands for the file of inputs.


KV_CACHE = ("--state", "present.*=past.*", "--dim", "past=0..1024", "--dim", "batch=1")
VAD_STREAM = ("--state", "stateN=state", "--dim", "state_dim1=1")
ZOO = {
    "distilbert": Published("DistilBERT, 128 tokens"),
    "distilgpt2_prompt": Published("DistilGPT2, a prompt of 64 tokens", KV_CACHE),
    "distilgpt2_token": Published("DistilGPT2, 1 token after 64", KV_CACHE),
    "whisper_encoder": Published("Whisper-tiny encoder, 30 s"),
    "whisper_decoder": Published("Whisper-tiny decoder, 16 tokens"),
    "detr": Published("DETR ResNet-50, 480x640"),
    "dinov2": Published("DINOv2-small, 224x224"),
    "silero": Published("Silero VAD, 32 ms", (*VAD_STREAM, "--const", "sr={inputs}")),
    "sklearn": Published("scikit-learn scaler and MLP, 16 rows"),
}

# The other targets.
NCNN_TARGET = 1.15  # Against ncnn where it is the fastest peer, since it has Winograd too.
SYMBOLIC_TARGET = 1.1  # The most time that a symbolic length may take over a fixed one.
LARGEST = ("resnet18", "resnet50", "minilm128", "vit")
SCALING_TARGET = 1.8  # For those.
NO_SLOWER = 0.98  # For the rest: two timings of one program differ by about this much.
COMPILE_TARGETS = {"mlp": 0.15, "resnet50": 3.0}  # Seconds, for one CPU.
COMPILE_MEMORY_TARGET = 700 * 2**20
DEFAULT_SET_TARGET = 2  # The most time that the default set of CPUs may take over one.
STARTUP = ("mobilenetv2", "minilm16")
STARTUP_TARGET = 5
WORKSPACE_TARGET = 1.1  # The most workspace over the most bytes that are live at once.
ZOO_TARGET = 1.0  # The most time that a published model may take over ONNX Runtime's.
OPERATOR_TARGET = 1.5  # The same for one operator.
