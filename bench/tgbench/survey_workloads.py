"""Models of many kinds, beyond the named workloads.

SURVEY is there to find gaps with a general cause. FRESH was fixed before any of its models was
timed, and no speed is tuned for them: its figures are the ones to expect.
"""

from .workloads import Kind, Workload

DENSE, FORMULA, CONVOLUTIONAL = Kind.DENSE, Kind.FORMULA, Kind.CONVOLUTIONAL
NETWORKS_TARGET, SMALL_TARGET = 1.35, 2.5  # Geometric means of the fresh ones.


def listed(*rows: tuple[str, str, Kind]) -> dict[str, Workload]:
    """None may be slower than its fastest peer."""
    return {name: Workload(name, title, kind, 1) for name, title, kind in rows}


SURVEY = listed(
    ("unet", "U-Net, 156x164", CONVOLUTIONAL),
    ("yolo", "YOLO-like detector, 320", CONVOLUTIONAL),
    ("style", "Style transfer, 127x129", DENSE),
    ("dcgan", "DCGAN generator, batch 3", DENSE),
    ("shufflenet", "ShuffleNetV2", CONVOLUTIONAL),
    ("regnet", "RegNetY-400MF", CONVOLUTIONAL),
    ("resnext", "ResNeXt-50, 127", CONVOLUTIONAL),
    ("squeezenet", "SqueezeNet 1.1, 227", CONVOLUTIONAL),
    ("densenet", "DenseNet-121, 131", CONVOLUTIONAL),
    ("googlenet", "GoogLeNet", CONVOLUTIONAL),
    ("ghostnet", "GhostNet, 161", CONVOLUTIONAL),
    ("convnext", "ConvNeXt-atto, batch 3", DENSE),
    ("cifar", "CIFAR ResNet, batch 32", DENSE),
    ("lenet", "LeNet-5", CONVOLUTIONAL),
    ("video", "3-D convolutions, 15x33x33", DENSE),
    ("wavenet", "Dilated 1-D convolutions, 1000", DENSE),
    ("vocoder", "Transposed 1-D convolutions, 43", DENSE),
    ("conformer", "Conformer block, 101 frames", DENSE),
    ("gru", "GRU, 100 steps", DENSE),
    ("bilstm", "Two-way LSTM, batch 3", DENSE),
    ("lstm32", "LSTM, batch 32", DENSE),
    ("swin", "Swin-T", DENSE),
    ("mobilevit", "MobileViT-XXS, 256", DENSE),
    ("mixer", "MLP-Mixer, 99 patches", DENSE),
    ("encoder32", "Small transformer, batch 32", DENSE),
    ("pointnet", "PointNet, batch 3", DENSE),
    ("recommender", "Recommender, batch 32", DENSE),
    ("mixture", "Gaussian mixture, 3001 points", FORMULA),
    ("heat", "Heat equation, 4 steps", FORMULA),
    ("options", "Black-Scholes, 50,001", FORMULA),
    ("correlation", "Correlation, 2001x37", FORMULA),
    ("pendulums", "Runge-Kutta, 1001 pendulums", FORMULA),
)
FRESH_NETWORKS = listed(
    ("inception", "Inception-v3, 299", CONVOLUTIONAL),
    ("mnasnet", "MnasNet, 159, batch 3", DENSE),
    ("lraspp", "LR-ASPP segmenter, 257", CONVOLUTIONAL),
    ("edsr", "Super-resolution, 63x47", CONVOLUTIONAL),
    ("pvt", "PVTv2-B0", DENSE),
    ("wav2vec", "wav2vec 2.0, 2 layers, 1 s", DENSE),
    ("t5", "T5-small encoder, 45 tokens, batch 3", DENSE),
)
FRESH_SMALL = listed(
    ("haversine", "Great-circle distances, 30,001", FORMULA),
    ("kriging", "Kernel regression, 201x301x5", FORMULA),
    ("denoiser", "GRU denoiser step", DENSE),
)
FRESH = FRESH_NETWORKS | FRESH_SMALL
