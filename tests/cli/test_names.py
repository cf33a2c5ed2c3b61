"""Whatever a model calls its tensors, dimensions, nodes and states, the names stay text."""

import json
import os
import re
import subprocess
import unicodedata
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from graphs import node, write_model

ROOT = Path(__file__).resolve().parents[2]
STRICT = ["-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
COMPILERS = {
    "c99": ["cc", "-std=c99", "-pedantic", *STRICT],
    "gnu": ["cc", "-std=gnu2x", "-D_GNU_SOURCE", *STRICT],
    "c++": ["c++", "-std=gnu++20", "-x", "c++", *STRICT],
}
REORDERING = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# Lone surrogates stand for bytes that are not UTF-8.
NOT_UTF8 = ["\udcff", "\udc9b2J", "\udcc0\udcaf", "\udced\udca0\udc80", "a\udce2\udc80"]
WORDS = """class int new restrict co_await EOF NULL linux int64_t size_t tg_status TG_OK
    context dims net_dims net_run net_info NET_X_RANK TG_MODEL_net_H shape status
    x X x.y x_y X_Y x_y_2 x_count 0x _ __x é 重 %s%n %2F . .. ../up /root/x a/b -o ~"""
NAMES = [
    *WORDS.split(),
    *['"', "'", '"; #error', "*/ #error /*", "//", "??/", "??)", "\\", "a\\", "\\N", "\\x1b"],
    *["<b>", "&amp;", "]]>", "$(x)", "`x`", " ", "a\nINJECTED", "a\rb", "\t", "\x1b[2J", "\x7f"],
    *["\x85", "\x9b2J", "\u2028", "\uffff", *REORDERING],
]


def write_named_model(names):
    """Each name is an output and a dimension, and starts an input, a node and a state."""
    inputs = [(f"{name} in", "f32", [name]) for name in names]
    inputs += [(f"{name}?", "f32", [2]) for name in names]
    nodes = [{**node("y", "Neg", f"{name} in"), "outputs": [name]} for name in names]
    nodes += [{"name": f"{name}!", "op": "Abs", "inputs": [f"{name}?"]} for name in names]
    states = [{"output": f"{name}!", "input": f"{name}?"} for name in names]
    path = Path(write_model(inputs, nodes, names + [f"{n}!" for n in names], state=states))
    save(path, json.loads(path.read_text()))
    return path


def save(path, document):
    Path(path).write_text(json.dumps(document, ensure_ascii=False), "utf-8", "surrogateescape")


def load(path):
    return json.loads(Path(path).read_text("utf-8", "surrogateescape"))


def assert_harmless(text):
    for c in set(text) - {"\n"}:
        assert unicodedata.category(c) not in ("Cc", "Cs", "Zl", "Zp") and c not in REORDERING
    assert "\ufffd" not in text and "\nINJECTED" not in text


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


@pytest.fixture
def model():
    return write_named_model(NAMES + NOT_UTF8)


def test_headers_and_assembly(tgcc, model):
    tgcc(model, "-o", "net.s", "--cpu=native")
    assert_harmless(Path("net.h").read_text("ascii"))
    assert_harmless(Path("net.s").read_text("ascii").replace("\t", " "))
    Path("use.c").write_text(
        '#include <stdio.h>\n#include "net.h"\n#include "net.h"\n'
        "int main(void) { for (int i = 0; i < net_info.n_outputs; i++)\n"
        'printf("%s%c", net_info.outputs[i].name, 0); }\n'
    )
    run("cc", "-c", "net.s")
    for compiler in COMPILERS.values():
        run(*compiler, "use.c", "-x", "none", "net.o")
    printed = subprocess.run("./a.out", capture_output=True, check=True).stdout
    assert printed.decode("utf-8", "surrogateescape").split("\0")[:-1] == NAMES + NOT_UTF8


def test_llvm_ir(tgcc, model):
    tgcc(model, "-o", "net.ll", "--cpu=native")
    assert_harmless(Path("net.ll").read_text("ascii"))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_macro_of_the_standard_headers(tgcc, compiler):
    headers = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp"
    headers += " signal stdarg stdbool stdio stdlib string time wchar pthread unistd sys/stat"
    includes = "".join(f"#include <{name}.h>\n" for name in headers.split())
    Path("use.c").write_text(includes)
    found = re.findall(r"#define (\w+) ", run(*COMPILERS[compiler], "-dM", "-E", "use.c"))
    # Long names in capitals are one case, and so are those that start with an underscore.
    names = [n for n in found if n[0] != "_" and (len(n) < 4 or n != n.upper())]
    inputs = [(name, "f32", [name]) for name in names]
    tgcc(write_model(inputs, [node("y", "Neg", names[0])], ["y"]), "-o", "net.ll", "--cpu=native")
    Path("use.c").write_text(includes + '#include "net.h"\n')
    run(*COMPILERS[compiler], "-fsyntax-only", "use.c")


@pytest.mark.parametrize("stem", ["TG", "tg", "tg_context", "sem", "int", "3", 'a"*\\\n', "\udcff"])
def test_model_names(tgcc, stem):
    tgcc(write_named_model(["error", "context"]).name, "-o", f"{stem}.ll")
    Path(f"{stem}.h").rename("net.h")
    Path("use.c").write_text('#include <semaphore.h>\n#include "net.h"\n')
    run(*COMPILERS["c99"], "-fsyntax-only", "use.c")


def test_a_state_cannot_redefine_a_status(tgcc):
    state = [{"output": "y", "input": "error"}]
    nodes = [node("y", "Neg", "error"), node("z", "Abs", "error")]
    tgcc(write_model([("error", "f32", [1])], nodes, ["y", "z"], state=state), "-o", "tg.o")
    assert "#define TG_ERROR_STATE" not in Path("tg.h").read_text()


@pytest.mark.parametrize("name", ["weights", "table"])
def test_a_custom_function_keeps_its_name(tgcc, name):
    nodes = [
        node("s", "Sin", "x"),
        node("y", "Custom", "s", function=name, signature="update f32[9]"),
    ]
    tgcc(write_model([("x", "f32", [9])], nodes, ["y"]), "-o", "net.o", "--cpu=native")
    assert name in run("nm", "--undefined-only", "--just-symbols", "net.o").split()


def test_pictures(tgcc, model):
    tgcc(model, "-o", "net.dot")
    assert_harmless(Path("net.dot").read_text("utf-8"))
    tgcc(model, "-o", "net.svg")
    assert_harmless("".join(ElementTree.parse("net.svg").getroot().itertext()))


def test_saved_json(tgcc):
    model = write_named_model(NAMES)
    tgcc(model, "-o", "saved.json")
    assert_harmless(Path("saved.json").read_text("utf-8"))
    assert load("saved.json")["outputs"] == load(model)["outputs"]
    assert tgcc("check", "saved.json") == tgcc("check", model)


@pytest.mark.parametrize(
    "command",
    ["check", "inspect", "inspect --after=relax", "verify", "bench --profile --runs=1"],
)
def test_the_terminal(tgcc, model, command):
    printed = tgcc(*command.split(), model)
    assert_harmless(printed)
    assert "\\x1b[2J" in printed and "重" in printed


def test_errors_are_one_to_a_line(tgcc):
    names = NAMES + NOT_UTF8
    nodes = [{"name": f"{name}!", "op": "Neg", "inputs": [name]} for name in names]
    save("model.json", {"format_version": 1, "nodes": nodes, "outputs": ["class!"]})
    message = tgcc("check", "model.json", status=1)
    assert_harmless(message)
    assert all(line.startswith("tgcc: ") for line in message.splitlines())


def test_results(tgcc, model):
    names = NAMES + NOT_UTF8
    save("in.json", {f"{name} in": {"shape": [1], "values": [i]} for i, name in enumerate(names)})
    command = "run", model, "--reference", "--inputs=in.json"
    assert_harmless(tgcc(*command))
    tgcc(*command, "-o", "out.json")
    assert [output["name"] for output in load("out.json")["outputs"]][: len(names)] == names

    Path("deep").mkdir()
    tgcc(*command, "-o", "deep/out")
    assert os.listdir("deep") == ["out"]
    files = {unquote(name, errors="surrogateescape"): name for name in os.listdir("deep/out")}
    assert_harmless("".join(files.values()))
    assert len(files) == 2 * len(names)
    for i, name in enumerate(names):
        assert np.load(Path("deep/out", files[f"{name}.npy"])) == [-i]


def write_weighted_model(weights):
    Path(weights).write_bytes((8).to_bytes(8, "little") + b"{}      ")
    return write_model([("x", "f32", [1])], [node("y", "Neg", "x")], ["y"], weights=weights)


@pytest.mark.parametrize("weights", ["a b", "#a", "a:b", "${shell touch ran}", "a=b", "é", "'a\""])
def test_make_reads_the_rule(tgcc, weights):
    tgcc(write_weighted_model(weights), "-o", "net.ll", "--depfile=net.d")
    Path("Makefile").write_text("include net.d\nnet.ll:\n\t@echo remade\n")
    assert "remade" not in run("make")
    os.utime(weights, (2**32, 2**32))
    assert "remade" in run("make")
    assert not Path("ran").exists()


@pytest.mark.parametrize("weights", ["a;touch ran", "a\n\ttouch ran", "a\\", "a|b"])
def test_a_rule_holds_no_command(tgcc, weights):
    model = write_weighted_model(weights)
    assert "cannot name" in tgcc(model, "-o", "net.ll", "--depfile=net.d", status=1)
    assert sorted(os.listdir()) == sorted([model, weights])
