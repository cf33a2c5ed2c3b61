"""Small JSON models with seeded weights, each with one input x and one output."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np


def write_weights(path, shapes, chunks):
    """A .safetensors file of f32 tensors, whose bytes come in any number of chunks."""
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * int(np.prod(shape))
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with open(path, "wb") as file:
        file.writelines([len(text).to_bytes(8, "little"), text])
        file.writelines(chunks)


class Model:
    def __init__(self, *shape, dtype="f32"):
        self.input = {"name": "x", "dtype": dtype, "shape": list(shape)}
        self.nodes, self.weights = [], {}
        self.random = np.random.default_rng(0)

    def __call__(self, op, *inputs, **attrs):
        name = f"n{len(self.nodes)}"
        self.nodes.append({"name": name, "op": op, "inputs": inputs, "attrs": attrs})
        return name

    def weight(self, *shape, terms=1):
        name = f"w{len(self.weights)}"
        self.weights[name] = (self.random.standard_normal(shape) / terms**0.5).astype(np.float32)
        return name

    def linear(self, x, inputs, outputs):
        product = self("MatMul", x, self.weight(inputs, outputs, terms=inputs))
        return self("Add", product, self.weight(outputs))

    def conv(self, x, inputs, outputs, size, stride=1, group=1):
        shape = (outputs, inputs // group, size, size)
        weights = self.weight(*shape, terms=np.prod(shape[1:])), self.weight(outputs)
        return self("Conv", x, *weights, pads=[size // 2] * 4, strides=[stride] * 2, group=group)

    def save(self, stem, outputs=None):
        outputs = outputs or [self.nodes[-1]["name"]]
        model = {"format_version": 1, "inputs": [self.input], "nodes": self.nodes}
        if self.weights:
            shapes = {name: w.shape for name, w in self.weights.items()}
            write_weights(
                f"{stem}.safetensors", shapes, (w.tobytes() for w in self.weights.values())
            )
            model["weights"] = f"{stem}.safetensors"
        Path(f"{stem}.json").write_text(json.dumps({**model, "outputs": outputs}))
        return f"{stem}.json"


def convolutional(side):
    m = Model(1, 3, side, side)
    x = m("Relu", m.conv("x", 3, 16, 3))
    x = m("Add", x, m("HardSwish", m.conv(x, 16, 16, 3)))
    x = m("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = m("Sigmoid", m.conv(m("Relu", m.conv(x, 16, 40, 1)), 40, 40, 3, stride=2, group=40))
    x = m("Flatten", m("GlobalAveragePool", m.conv(x, 40, 24, 1)))
    m("Softmax", m.linear(x, 24, 10))
    return m


def transformer(length, width):
    m = Model(length, width)

    def norm(x):
        return m("LayerNormalization", x, m.weight(width), m.weight(width))

    def heads(x, order):
        split = m("Reshape", m.linear(x, width, width), shape=[length, 4, width // 4])
        return m("Transpose", split, perm=order)

    x = norm("x")
    scores = m("Softmax", m("MatMul", heads(x, [1, 0, 2]), heads(x, [1, 2, 0])))
    mixed = m("Transpose", m("MatMul", scores, heads(x, [1, 0, 2])), perm=[1, 0, 2])
    x = m("Add", "x", m.linear(m("Reshape", mixed, shape=[length, width]), width, width))
    hidden = m("Gelu", m.linear(norm(x), width, 2 * width))
    m("Add", x, m.linear(hidden, 2 * width, width))
    return m


def perceptron(batch, *widths):
    m, x = Model(batch, widths[0]), "x"
    for inputs, outputs in pairwise(widths):
        x = m.linear(x if x == "x" else m("Relu", x), inputs, outputs)
    return m


def integer_products():
    """Of bytes with and without a sign, near both ends of their range."""
    u8, i8 = 2, 3
    m, outputs = Model(9, 70), []
    hundred = m("Constant", value_float=100.0)
    for dtype in (u8, i8):
        x = m("Cast", m("Mul", "x", hundred), to=dtype)
        w = m("Cast", m("Mul", m.weight(70, 37), hundred), to=i8)
        outputs.append(m("MatMulInteger", x, w))
    return m, outputs


def library_bait():
    """Whatever LLVM would call libm for, in every type of float. Gives the outputs too."""
    f32, i64, f16, f64, bf16 = 1, 7, 10, 11, 16
    m, outputs = Model("n", 5), []
    for dtype in (f32, f64):
        x = m("Cast", "x", to=dtype)
        unary = ["Exp", "Log", "Erf", "Sin", "Sqrt", "Floor", "Ceil", "Round", "Abs", "Softmax"]
        outputs += [m(op, x) for op in unary]
        y = outputs[-1]
        outputs += [m("Pow", x, y), m("Max", x, y), m("Mod", x, y, fmod=1)]
        outputs += [m("MatMul", x, m("Cast", m.weight(5, 5), to=dtype))]
        outputs += [m("Cast", m("Cast", x, to=narrow), to=dtype) for narrow in (f16, bf16, i64)]
    outputs += [m("Div", m("Cast", "x", to=i64), m("Cast", outputs[0], to=i64))]
    return m, outputs
