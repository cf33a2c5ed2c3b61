"""Calls a compiled model through ctypes, with nothing but Python's standard library.

tgcc ../digits/digits.json -o digits.so
python3 classify.py digits.so ../digits/samples.txt
"""

import ctypes
import sys
from contextlib import closing
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int64, c_void_p
from pathlib import Path

PIXELS, CLASSES = 64, 10


class Dims(ctypes.Structure):
    """digits_dims, from digits.h."""

    _fields_ = (("batch", c_int64),)


class Classifier:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self.library = library = ctypes.CDLL(str(path.resolve()))
        library.tg_context_create.argtypes = (c_void_p, c_int, POINTER(c_void_p))
        library.tg_context_destroy.argtypes = (c_void_p,)
        library.tg_status_message.restype = c_char_p
        library.digits_run.argtypes = (c_void_p, POINTER(Dims), c_char_p, POINTER(c_float))
        info = ctypes.c_char.in_dll(library, "digits_info")
        self.context = c_void_p()
        self.check(library.tg_context_create(byref(info), threads, byref(self.context)))

    def __call__(self, pixels: bytes) -> list[int]:
        dims = Dims(batch=len(pixels) // PIXELS)
        chances = (c_float * (dims.batch * CLASSES))()
        self.check(self.library.digits_run(self.context, dims, pixels, chances))
        rows = [chances[i : i + CLASSES] for i in range(0, len(chances), CLASSES)]
        return [row.index(max(row)) for row in rows]

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.tg_status_message(status).decode())

    def close(self) -> None:
        self.library.tg_context_destroy(self.context)
        self.context = c_void_p()


def read_pixels(path: Path) -> bytes:
    """A line is the true digit, and then a letter for each pixel: from a, blank, to q, full."""
    return bytes(ord(letter) - ord("a") for letter in path.read_text() if letter.isalpha())


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: classify.py digits.so samples.txt")
    with closing(Classifier(Path(sys.argv[1]))) as classify:
        print(*classify(read_pixels(Path(sys.argv[2]))), sep="\n")


if __name__ == "__main__":
    main()
