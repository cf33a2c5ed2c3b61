"""ncnn as a worker, held to f32. The source is the path of its two files, less their suffixes."""

from typing import Any

import ncnn

from .harness import serve
from .store import Tensors


class Network:
    """Keeps alive what ncnn only borrows."""

    def __init__(self, source: str, threads: int, inputs: Tensors) -> None:
        self.net = ncnn.Net()
        options = self.net.opt
        options.num_threads = threads
        options.use_vulkan_compute = False
        options.use_bf16_storage = options.use_bf16_packed = False
        options.use_fp16_storage = options.use_fp16_packed = options.use_fp16_arithmetic = False
        self.pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
        options.blob_allocator, options.workspace_allocator = self.pools
        if self.net.load_param(f"{source}.param") or self.net.load_model(f"{source}.bin"):
            raise RuntimeError(f"ncnn cannot load {source}")
        (image,) = inputs.values()
        self.image = ncnn.Mat(image[0]).clone()  # ncnn has no batch axis, and aligns channels.

    def __call__(self) -> list[Any]:
        extractor = self.net.create_extractor()
        extractor.input("in0", self.image)
        status, output = extractor.extract("out0")
        if status:
            raise RuntimeError(f"ncnn failed with status {status}")
        return [output]


if __name__ == "__main__":
    serve(Network)
