"""Trains the network in digits.json, and writes its weights and a few digits that it never saw.

Needs scikit-learn, which ships the data, and safetensors.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

HERE = Path(__file__).parent
FULL_INK = 16
SAMPLES = 12


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(
        pixels, labels, test_size=0.2, random_state=0
    )
    network = MLPClassifier(hidden_layer_sizes=(64,), alpha=0.01, max_iter=1000, random_state=0)
    network.fit(train_x / FULL_INK, train_y)
    accuracy = network.score(test_x / FULL_INK, test_y)
    print(f"{accuracy:.1%} right on {len(test_y)} digits that were held out")

    tensors = {}
    for layer, (weight, bias) in enumerate(
        zip(network.coefs_, network.intercepts_, strict=True), 1
    ):
        tensors[f"fc{layer}.weight"] = np.ascontiguousarray(weight, np.float32)
        tensors[f"fc{layer}.bias"] = np.ascontiguousarray(bias, np.float32)
    save_file(tensors, HERE / "digits.safetensors")

    with open(HERE / "samples.txt", "w") as samples:
        for image, label in zip(test_x[:SAMPLES], test_y[:SAMPLES], strict=True):
            print(label, "".join(chr(ord("a") + int(ink)) for ink in image), file=samples)


if __name__ == "__main__":
    main()
