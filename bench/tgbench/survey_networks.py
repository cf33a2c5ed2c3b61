"""The surveyed networks that no library has ready."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Swap(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2)


def unit(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, activation: type[nn.Module] = nn.ReLU
) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), activation())


def silu_unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return unit(inputs, outputs, size, stride, nn.SiLU)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.top = nn.Sequential(unit(3, 16), unit(16, 16))
        self.middle = nn.Sequential(nn.MaxPool2d(2), unit(16, 32), unit(32, 32))
        self.bottom = nn.Sequential(
            nn.MaxPool2d(2),
            unit(32, 64),
            nn.Conv2d(64, 64, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.ConvTranspose2d(64, 32, 2, 2),
        )
        self.up = nn.Sequential(unit(64, 32), unit(32, 32), nn.Upsample(None, 2, "bilinear"))
        self.head = nn.Sequential(unit(48, 16), nn.Conv2d(16, 2, 1), nn.Softmax(1))

    def forward(self, x: Tensor) -> Tensor:
        top = self.top(x)
        middle = self.middle(top)
        up = self.up(torch.cat([self.bottom(middle), middle], 1))
        return self.head(torch.cat([up, top], 1))


class CrossStage(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.first, self.last = silu_unit(width, width, 1), silu_unit(3 * half, width, 1)
        self.inner = Residual(silu_unit(half, half), silu_unit(half, half))

    def forward(self, x: Tensor) -> Tensor:
        kept, worked = self.first(x).chunk(2, 1)
        return self.last(torch.cat([kept, worked, self.inner(worked)], 1))


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem = silu_unit(3, 16, stride=2), silu_unit(16, 32, stride=2), CrossStage(32)
        self.fine = nn.Sequential(*stem, silu_unit(32, 64, stride=2), CrossStage(64))
        self.coarse = nn.Sequential(silu_unit(64, 128, stride=2), CrossStage(128))
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.pyramid = nn.Sequential(silu_unit(384, 128, 1), nn.Upsample(None, 2))
        self.head = nn.Sequential(silu_unit(192, 64), nn.Conv2d(64, 85, 1))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        coarse = self.coarse(fine)
        pooled = self.pool(coarse)
        coarse = self.pyramid(torch.cat([coarse, pooled, self.pool(pooled)], 1))
        return self.head(torch.cat([coarse, fine], 1)).flatten(2).sigmoid()


def style() -> nn.Module:
    def block(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, size, stride)
        norm = nn.InstanceNorm2d(outputs, affine=True)
        return [nn.ReflectionPad2d(size // 2), convolution, norm, nn.ReLU()]

    down = *block(3, 32, 9, 1), *block(32, 64, 3, 2), *block(64, 64, 3, 1)
    up = nn.Conv2d(64, 128, 3, 1, 1), nn.GroupNorm(8, 128), nn.PixelShuffle(2)
    return nn.Sequential(*down, *up, nn.Conv2d(32, 3, 9, 1, 4))


def dcgan() -> nn.Module:
    layers: list[nn.Module] = [nn.ConvTranspose2d(100, 256, 4)]
    for inputs, outputs in ((256, 128), (128, 64), (64, 32), (32, 3)):
        layers += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Tanh())


def cifar() -> nn.Module:
    layers = [unit(3, 16)]
    for inputs, width in ((16, 16), (16, 32), (32, 64)):
        layers += [unit(inputs, width, stride=width // inputs)]
        layers += [Residual(unit(width, width), nn.Conv2d(width, width, 3, 1, 1)), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))


def lenet() -> nn.Module:
    first = nn.Conv2d(1, 6, 5), nn.Tanh(), nn.AvgPool2d(2)
    second = nn.Conv2d(6, 16, 5), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten()
    return nn.Sequential(*first, *second, nn.Linear(400, 120), nn.Tanh(), nn.Linear(120, 10))


def video() -> nn.Module:
    first = nn.Conv3d(3, 16, 3, 1, 1), nn.ReLU(), nn.MaxPool3d(2)
    second = nn.Conv3d(16, 32, 3, 1, 1), nn.ReLU(), nn.Conv3d(32, 48, (3, 1, 1))
    return nn.Sequential(*first, *second, nn.AdaptiveAvgPool3d(1))


class Gate(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        value, gate = x.chunk(2, 1)
        return value.tanh() * gate.sigmoid()


def wavenet() -> nn.Module:
    def block(dilation: int) -> nn.Module:
        causal = nn.ConstantPad1d((2 * dilation, 0), 0), nn.Conv1d(24, 48, 3, dilation=dilation)
        return Residual(*causal, Gate(), nn.Conv1d(24, 24, 1))

    blocks = (block(2**i) for i in range(8))
    return nn.Sequential(nn.Conv1d(1, 24, 1), *blocks, nn.Conv1d(24, 1, 1))


def vocoder() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv1d(80, 128, 7, padding=3)]
    for width, rate in ((64, 8), (32, 8), (16, 4)):
        layers += [nn.LeakyReLU(), nn.ConvTranspose1d(2 * width, width, 2 * rate, rate, rate // 2)]
        for size, gap in ((3, 1), (7, 3)):
            convolution = nn.Conv1d(width, width, size, 1, size // 2 * gap, gap)
            layers += [Residual(nn.LeakyReLU(), convolution)]
    return nn.Sequential(*layers, nn.Conv1d(16, 1, 7, padding=3), nn.Tanh())


def feed_forward(width: int, hidden: int, activation: nn.Module) -> list[nn.Module]:
    return [nn.Linear(width, hidden), activation, nn.Linear(hidden, width)]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.first, self.last = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.first(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.last(
            functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        )


def conformer(width: int = 144) -> nn.Module:
    def normed(*layers: nn.Module) -> nn.Module:
        return Residual(nn.LayerNorm(width), *layers)

    gated = Swap(), nn.Conv1d(width, 2 * width, 1), nn.GLU(1)
    filtered = nn.Conv1d(width, width, 31, padding=15, groups=width), nn.SiLU()
    return nn.Sequential(
        normed(*feed_forward(width, 4 * width, nn.SiLU())),
        normed(Attention(width, 4)),
        normed(*gated, *filtered, nn.Conv1d(width, width, 1), Swap()),
        normed(*feed_forward(width, 4 * width, nn.SiLU())),
    )


def mixer(patches: int = 99, width: int = 200) -> nn.Module:
    layers = []
    for _ in range(3):
        across = Swap(), *feed_forward(patches, 150, nn.GELU()), Swap()
        layers += [Residual(nn.LayerNorm(width), *across)]
        layers += [Residual(nn.LayerNorm(width), *feed_forward(width, 3 * width, nn.GELU()))]
    return nn.Sequential(*layers)


def encoder(width: int = 72) -> nn.Module:
    layers: list[nn.Module] = []
    for _ in range(2):
        layers += [Residual(Attention(width, 6)), nn.LayerNorm(width)]
        layers += [Residual(*feed_forward(width, 2 * width, nn.ReLU())), nn.LayerNorm(width)]
    return nn.Sequential(*layers)


def pointnet() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in ((3, 64), (64, 128), (128, 256)):
        layers += [nn.Conv1d(inputs, outputs, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(256, 40))


class Recurrent(nn.Module):
    def __init__(self, layers: nn.RNNBase) -> None:
        super().__init__()
        self.layers = layers
        self.head = nn.Linear(layers.hidden_size * (1 + layers.bidirectional), 22)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.layers(x)[0])


class Recommender(nn.Module):
    def __init__(self, features: int = 27, width: int = 24) -> None:
        super().__init__()
        self.table = nn.Embedding(10000, width)
        top = nn.Linear(features**2, 100), nn.ReLU(), nn.Linear(100, 1), nn.Sigmoid()
        self.top = nn.Sequential(nn.Flatten(), *top)

    def forward(self, ids: Tensor) -> Tensor:
        vectors = self.table(ids)
        return self.top(vectors @ vectors.transpose(1, 2) / 8)


def edsr(width: int = 32) -> nn.Module:
    blocks = (Residual(unit(width, width), nn.Conv2d(width, width, 3, 1, 1)) for _ in range(8))
    up = nn.Conv2d(width, 4 * width, 3, 1, 1), nn.PixelShuffle(2), nn.Conv2d(width, 3, 3, 1, 1)
    return nn.Sequential(nn.Conv2d(3, width, 3, 1, 1), Residual(*blocks), *up)


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.gains = nn.Linear(42, 24), nn.Linear(96, 22)
        self.voice, self.noise = nn.GRUCell(24, 24), nn.GRUCell(90, 96)

    def forward(self, x: Tensor, voice: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        features = self.first(x).tanh()
        voice = self.voice(features, voice)
        noise = self.noise(torch.cat([x, features, voice], 1), noise)
        return self.gains(noise).sigmoid(), voice, noise
