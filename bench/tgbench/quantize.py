"""Quantizes exported workloads with ONNX Runtime's own tools, as its manual advises for x86-64:
unsigned activations, and signed weights with a scale for each channel.

Usage: python -m tgbench.quantize FOLDER NAME...
"""

import logging
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from . import oracle
from .narrow_workloads import QUANTIZED
from .samples import samples
from .store import Exported, Tensors

LEAST_OPSET = 17  # Scales for each channel need 13, and a fused LayerNormalization this.
BLOCK = 32  # Weights for each scale of MatMulNBits, as in the published 4-bit models.


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, workload: str) -> None:
        self.samples = iter(samples(workload, calibration=True))

    def get_next(self) -> Tensors | None:
        return next(self.samples, None)


def static(
    source: Path, product: Path, workload: str, form: QuantFormat, only: list[str] | None = None
) -> None:
    quantization.quantize_static(
        source,
        product,
        Calibration(workload),
        quant_format=form,
        op_types_to_quantize=only,
        per_channel=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
    )


def dynamic(source: Path, product: Path, _: str) -> None:
    quantization.quantize_dynamic(source, product, per_channel=True, weight_type=QuantType.QInt8)


def four_bits(source: Path, product: Path, _: str) -> None:
    quantizer = MatMulNBitsQuantizer(str(source), bits=4, block_size=BLOCK)
    quantizer.process()
    quantizer.model.save_model_to_file(str(product))


QUANTIZERS: dict[str, Callable[[Path, Path, str], None]] = {
    "r50qdq": partial(static, form=QuantFormat.QDQ),
    "r50qop": partial(static, form=QuantFormat.QOperator),
    "minilmdyn": dynamic,
    # Eight bits cannot hold both the attention scores and the mask that is added to them.
    "minilmqdq": partial(static, form=QuantFormat.QDQ, only=["MatMul"]),
    "minilmnbits": four_bits,
}


def preprocess(source: Exported, product: Path) -> None:
    """Leaves out the optimizer, which would hide each MatMul from the quantizers in a Gemm."""
    model = onnx.load(source.onnx)
    if next(entry.version for entry in model.opset_import if not entry.domain) < LEAST_OPSET:
        model = onnx.version_converter.convert_version(model, LEAST_OPSET)
    quantization.quant_pre_process(model, product, skip_optimization=True, skip_symbolic_shape=True)


def main() -> None:
    folder, *names = sys.argv[1:]
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
        for name in names:
            print(f"quantizing {name}", file=sys.stderr)
            source = Exported(Path(folder), QUANTIZED[name].source)
            prepared = Path(scratch, source.onnx.name)
            if not prepared.exists():
                preprocess(source, prepared)
            exported = Exported(Path(folder), name)
            QUANTIZERS[name](prepared, exported.onnx, source.name)
            # What a quantized model should give is the answer of the one that it was made from.
            inputs = samples(source.name)[0]
            oracle.record(exported, inputs, oracle.answer(source, inputs), {})


if __name__ == "__main__":
    main()
