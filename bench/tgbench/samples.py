"""Real inputs for the pretrained networks: photographs and paragraphs that come with packages.

Usage: python -m tgbench.samples FOLDER NAME...

Writes each NAME, as in "resnet50.3", with the f32 answer of that workload in FOLDER's parent.
"""

import sys
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from tokenizers import Tokenizer

from . import oracle
from .narrow_workloads import SAMPLES
from .store import Exported, Tensors

PHOTOGRAPHS = {  # As many as SAMPLES.
    "matplotlib": ["matplotlib/mpl-data/sample_data/grace_hopper.jpg"],
    "scikit-learn": [f"sklearn/datasets/images/{name}.jpg" for name in ("china", "flower")],
    "scikit-image": [
        f"skimage/data/{name}"
        for name in ("chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "coins.png")
    ],
}
SIDE = 224
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # Each colour's mean and deviation.
CENTRED = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
LEAST_WORDS = 20  # Leaves out headings and code.

Colours = tuple[float, float, float]


def photographs(mean: Colours, deviation: Colours, *, calibration: bool) -> list[Tensors]:
    """Those for calibration are mirrored and cropped closer, so that no input is in both sets."""
    samples = []
    for package, files in PHOTOGRAPHS.items():
        for file in files:
            image = Image.open(str(distribution(package).locate_file(file))).convert("RGB")
            if calibration:
                image = ImageOps.mirror(ImageOps.crop(image, min(image.size) // 8))
            pixels = (np.asarray(ImageOps.fit(image, (SIDE, SIDE))) / 255 - mean) / deviation
            samples.append({"x": pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C")})
    return samples


def paragraphs(length: int, *, calibration: bool) -> list[Tensors]:
    """From Python's language reference, cut or padded to `length` of MiniLM's tokens."""
    file = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    tokenizer = Tokenizer.from_file(file)
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length)
    blocks = (block for _, text in sorted(topics.items()) for block in text.split("\n\n"))
    prose = [block for block in blocks if block[:1].isalpha() and len(block.split()) >= LEAST_WORDS]
    chosen = prose[int(calibration) :: len(prose) // SAMPLES][:SAMPLES]
    return [
        {
            "input_ids": np.array([encoding.ids]),
            "attention_mask": np.array([encoding.attention_mask]),
            "token_type_ids": np.array([encoding.type_ids]),
        }
        for encoding in tokenizer.encode_batch(chosen)
    ]


@cache
def samples(workload: str, *, calibration: bool = False) -> list[Tensors]:
    if workload == "minilm128":
        return paragraphs(128, calibration=calibration)
    return photographs(*(IMAGENET if workload == "resnet50" else CENTRED), calibration=calibration)


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        workload, number = name.split(".")
        inputs = samples(workload)[int(number)]
        answer = oracle.answer(Exported(Path(folder).parent, workload), inputs)
        oracle.record(Exported(Path(folder), name), inputs, answer, {})


if __name__ == "__main__":
    main()
