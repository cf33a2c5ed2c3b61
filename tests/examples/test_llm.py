"""Builds examples/llm for tiny random checkpoints, and compares it with a NumPy forward pass."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "llm"
BUILD = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve().parent

END = 256  # The one token that is no byte.
CONFIG = {
    "model_type": "llama",
    "vocab_size": END + 1,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 300,  # More than one call takes.
    "rms_norm_eps": 0.01,
    "eos_token_id": END,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 64,
}
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def random_weights(config):
    """Each is exact in f16 and in bf16."""
    rng = np.random.default_rng(1)
    hidden, inner, heads = (
        config[key] for key in ("hidden_size", "intermediate_size", "num_attention_heads")
    )
    size = config.get("head_dim", hidden // heads)
    q, kv = heads * size, config["num_key_value_heads"] * size
    qkv_bias = config.get("attention_bias") or config["model_type"] == "qwen2"
    shapes = {"model.embed_tokens.weight": (END + 1, hidden), "model.norm.weight": (hidden,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = END + 1, hidden
    for layer in range(config["num_hidden_layers"]):
        for module, shape, bias in (
            ("input_layernorm", (hidden,), False),
            ("self_attn.q_proj", (q, hidden), qkv_bias),
            ("self_attn.k_proj", (kv, hidden), qkv_bias),
            ("self_attn.v_proj", (kv, hidden), qkv_bias),
            ("self_attn.o_proj", (hidden, q), config.get("attention_bias")),
            ("post_attention_layernorm", (hidden,), False),
            ("mlp.gate_proj", (inner, hidden), config.get("mlp_bias")),
            ("mlp.up_proj", (inner, hidden), config.get("mlp_bias")),
            ("mlp.down_proj", (hidden, inner), config.get("mlp_bias")),
        ):
            shapes[f"model.layers.{layer}.{module}.weight"] = shape
            if bias:
                shapes[f"model.layers.{layer}.{module}.bias"] = shape[:1]
    return {
        name: rng.integers(-32, 32, shape) / 128 + ("norm" in name)
        for name, shape in shapes.items()
    }


def frequencies(config, size):
    rope = config.get("rope_scaling") or config.get("rope_parameters", {})
    base = rope.get("rope_theta", config.get("rope_theta", 1e4)) ** (-np.arange(0, size, 2) / size)
    slow = base / rope.get("factor", 1)
    if rope.get("rope_type") != "llama3":
        return slow
    turns = rope["original_max_position_embeddings"] * base / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return kept * base + (1 - kept) * slow


def forward(config, tokens):
    """The logits after each token, in f64 and with no cache."""
    weights, n, heads = random_weights(config), len(tokens), config["num_attention_heads"]

    def linear(module, x):
        return x @ weights[f"{module}.weight"].T + weights.get(f"{module}.bias", 0)

    def norm(module, x):
        rms = np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"])
        return x / rms * weights[f"{module}.weight"]

    def by_head(x, count):
        return x.reshape(n, count, -1).transpose(1, 0, 2).repeat(heads // count, axis=0)

    def rotate(x):
        real, imaginary = np.split(x, 2, axis=-1)
        angles = np.outer(range(n), frequencies(config, x.shape[-1]))
        turned = (real + 1j * imaginary) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], axis=-1)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        h = norm(f"{layer}.input_layernorm", x)
        q, k, v = (linear(f"{layer}.self_attn.{part}_proj", h) for part in "qkv")
        k, v = (by_head(part, config["num_key_value_heads"]) for part in (k, v))
        scores = rotate(by_head(q, heads)) @ rotate(k).transpose(0, 2, 1) / np.sqrt(k.shape[-1])
        shares = np.tril(np.exp(scores))
        h = shares / shares.sum(-1, keepdims=True) @ v
        x = x + linear(f"{layer}.self_attn.o_proj", h.transpose(1, 0, 2).reshape(n, -1))
        h = norm(f"{layer}.post_attention_layernorm", x)
        gate, up = linear(f"{layer}.mlp.gate_proj", h), linear(f"{layer}.mlp.up_proj", h)
        x = x + linear(f"{layer}.mlp.down_proj", gate / (1 + np.exp(-gate)) * up)
    head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return linear(head, norm("model.norm", x))


def greedy(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(forward(CONFIG, tokens)[-1].argmax()))
    return tokens[len(prompt) :]


def write_safetensors(path, tensors, dtype):
    header, data = {}, b""
    for name, x in tensors.items():
        stored = x.astype(np.float16 if dtype == "F16" else np.float32)
        raw = (stored.view(np.uint16)[..., 1::2] if dtype == "BF16" else stored).tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": x.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_checkpoint(folder, config, dtype="F32", shards=1):
    (folder / "config.json").write_text(json.dumps(config))
    weights = random_weights(config)
    files = {name: f"part{i % shards}.safetensors" for i, name in enumerate(weights)}
    if shards == 1:
        files = dict.fromkeys(weights, "model.safetensors")
    else:
        index = {"metadata": {}, "weight_map": files}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    for file in set(files.values()):
        write_safetensors(
            folder / file, {n: x for n, x in weights.items() if files[n] == file}, dtype
        )


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<end>"])
    return tokenizer


def run(*command, status=0, **options):
    """Gives stdout where the command is to succeed, and stderr where it is to fail."""
    # The programs exit at an error without freeing.
    env = os.environ | ({"ASAN_OPTIONS": "detect_leaks=0"} if status else {})
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=env, check=False, **options
    )
    assert (done.returncode, bool(done.stderr)) == (status, bool(status)), done.stderr
    assert "Sanitizer" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    return done.stderr if status else done.stdout


def make(folder, checkpoint, flags):
    cflags = "-O1 -Wall -Wextra -Wshadow -Werror"
    if found := re.search("TGCC_SANITIZE:STRING=(.+)", (BUILD / "CMakeCache.txt").read_text()):
        cflags += f" -fsanitize={found[1]} -fno-sanitize-recover=all"
    variables = f"TGCC_BUILD={BUILD}", f"OUT={folder}", f"MODEL={checkpoint}", f"CFLAGS={cflags}"
    run("make", "-C", EXAMPLE, *variables, f"FLAGS={flags}")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A checkpoint, with the example's programs beside it."""
    folder = tmp_path_factory.mktemp("llm")
    write_checkpoint(folder, CONFIG, "BF16")
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    settings = {"chat_template": TEMPLATE, "eos_token": {"content": "<end>"}, "pad_token": None}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    make(folder, folder, "--cpu native")
    return folder


def logits_in_steps(library, tokens, steps):
    model, context, rows = ctypes.CDLL(str(library)), ctypes.c_void_p(), []
    assert model.tg_context_create(model.llm_info, 2, ctypes.byref(context)) == 0
    for part in np.split(np.array(tokens, np.int32), np.cumsum(steps)[:-1]):
        rows.append(np.empty((len(part), END + 1), np.float32))
        dims = np.array([len(part), 0], np.int64)
        assert model.llm_run(context, dims.ctypes, part.ctypes, rows[-1].ctypes) == 0
    model.tg_context_destroy(context)
    return np.concatenate(rows)


def compiled_error(built, folder, config, *flags):
    library, steps = folder / "llm.so", [19, 1, 1, 12]
    run(built / "compile", folder, library, "--all-logits", "--cpu", "native", *flags)
    tokens = np.random.default_rng(2).integers(END + 1, size=sum(steps))
    expected = forward(config, tokens)
    return np.abs(logits_in_steps(library, tokens, steps) - expected).max() / np.abs(expected).max()


VARIANTS = {
    "llama 3": ({"tie_word_embeddings": True, "rope_scaling": LLAMA3_ROPE}, "BF16", 1),
    "biases": ({"attention_bias": True, "mlp_bias": True, "num_key_value_heads": 6}, "F16", 3),
    "qwen2": ({"model_type": "qwen2", "rope_parameters": {"rope_theta": 100}}, "F32", 1),
    "mistral": (
        {
            "model_type": "mistral",
            "head_dim": 20,
            "num_key_value_heads": 1,
            "rope_theta": 500,
            "rope_scaling": {"type": "linear", "factor": 2},
        },
        "BF16",
        2,
    ),
}


@pytest.mark.parametrize(("changes", "dtype", "shards"), VARIANTS.values(), ids=VARIANTS)
def test_logits_through_the_cache(built, tmp_path, changes, dtype, shards):
    write_checkpoint(tmp_path, CONFIG | changes, dtype, shards)
    assert compiled_error(built, tmp_path, CONFIG | changes) < 1e-5


def test_narrow_weights_cost_a_little_accuracy(built, tmp_path):
    config = CONFIG | {"hidden_size": 96, "intermediate_size": 256}
    write_checkpoint(tmp_path, config)
    assert 1e-4 < compiled_error(built, tmp_path, config, "--weights", "int8") < 0.1


def test_the_precision_reaches_the_compiler(built, tmp_path):
    run(built / "compile", built, tmp_path / "llm.o", "--cpu", "native", "--precision", "exact")
    assert (tmp_path / "llm.o").read_bytes() != (built / "llm.o").read_bytes()


@pytest.mark.parametrize(
    ("changes", "flags", "words"),
    [
        ({"model_type": "gemma"}, [], "model_type 'gemma' is not supported"),
        ({"hidden_act": "gelu"}, [], "hidden_act 'gelu' is not supported"),
        ({"rope_scaling": {"rope_type": "yarn"}}, [], "RoPE of type 'yarn' is not supported"),
        ({"rope_scaling": {"rope_type": "linear"}}, [], "'factor' must be a positive number"),
        ({"partial_rotary_factor": 0.5}, [], "'partial_rotary_factor' other than 1"),
        ({"quantization_config": {}}, [], "'quantization_config' is not supported"),
        ({"num_hidden_layers": None}, [], "'num_hidden_layers' must be a positive number"),
        ({"num_hidden_layers": 1.5}, [], "'num_hidden_layers' must be a whole number"),
        ({"num_hidden_layers": 2**30}, [], "tensor 'model.layers.2.input_layernorm.weight'"),
        ({"num_key_value_heads": 4}, [], "'num_key_value_heads' must divide"),
        ({"num_key_value_heads": 3}, [], "Split"),
        ({"head_dim": 7}, [], "'head_dim' must be even"),
        ({"mlp_bias": 1}, [], "'mlp_bias' must be true or false"),
        ({"mlp_bias": True}, [], "tensor 'model.layers.0.mlp.gate_proj.bias'"),
        ({}, ["--context", 301], "at most 300 tokens"),
        ({"model_type": "mistral", "sliding_window": 32}, ["--context", 33], "at most 32 tokens"),
    ],
)
def test_refusals(built, tmp_path, changes, flags, words):
    shutil.copy(built / "model.safetensors", tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | changes))
    assert words in run(built / "compile", tmp_path, tmp_path / "llm.o", *flags, status=1)


@pytest.mark.parametrize(
    "flags", [["--weights", "int3"], ["--precision", "low"], ["--context", "0"], ["extra"]]
)
def test_bad_usage(built, tmp_path, flags):
    assert "usage" in run(built / "compile", built, tmp_path / "llm.o", *flags, status=2)


def generate(built, prompts, limit, stops=""):
    lines = "".join(" ".join(map(str, prompt)) + "\n" for prompt in prompts)
    words = run(built / "generate", 2, limit, stops, input=lines).split()
    return [int(word) if word.isdigit() else word for word in words]


def test_each_prompt_is_answered_as_if_it_came_first(built):
    first = list(range(20))
    prompts = [first, [*first, *greedy(first, 6), 7], first, first[:5], [9], [3, 4] * 140]
    expected = [word for prompt in prompts for word in (*greedy(prompt, 6), "limit")]
    assert generate(built, prompts, 6) == expected


def test_external_weights_are_found_beside_the_program(built, tmp_path):
    make(tmp_path, built, "--cpu native --external-weights")
    assert generate(tmp_path, [[1, 2]], 5) == [*greedy([1, 2], 5), "limit"]
    (tmp_path / "llm.weights").unlink()
    assert "llm.weights: " in run(tmp_path / "generate", 1, 1, "", input="1", status=1)


def test_a_stop_token_ends_an_answer(built):
    tokens = greedy([1, 2], 5)
    before = tokens[: tokens.index(tokens[-1])]
    assert generate(built, [[1, 2]], 9, f"999 {tokens[-1]}") == [*before, "stop"]


def test_a_full_cache_ends_an_answer_but_not_the_program(built):
    long = [5, 6] * 149
    expected = [*greedy(long, 3), "full", "full", *greedy([5], 4), "limit"]
    assert generate(built, [long, long * 2, [5]], 4) == expected


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [("1 257", 1, "out of range"), ("1 x", 2, "'x' is not"), ("\n", 2, "at least one token")],
)
def test_bad_prompts(built, line, status, words):
    assert words in run(built / "generate", 1, 1, "", input=line, status=status)


def chat(built, *arguments, program=None, **options):
    script = sys.executable, EXAMPLE / "chat.py"
    return run(*script, built, "--program", program or built / "generate", *arguments, **options)


def test_text_is_continued(built):
    tokenizer = byte_tokenizer()
    expected = tokenizer.decode(greedy(tokenizer.encode("Où?").ids, 12)).rstrip("\ufffd")
    assert expected.splitlines()
    assert chat(built, "--raw", "--limit", 12, "Où?").splitlines() == f"{expected}\n".splitlines()


def test_a_chat_keeps_its_turns_and_prints_whole_characters(built, tmp_path):
    tokenizer, answer, program = byte_tokenizer(), "é你🙂", tmp_path / "scripted"
    reply = " ".join(map(str, tokenizer.encode(answer).ids))
    program.write_text(f"""#!/bin/sh
echo "$3" > log
while read -r prompt; do echo "$prompt" >> log; printf '%s\\n' {reply} stop; done
""")
    program.chmod(0o755)
    assert chat(built, program=program, input="a\n\nb\n", cwd=tmp_path) == f"{answer}\n" * 2
    lines = (tmp_path / "log").read_text().splitlines()
    assert [tokenizer.decode(list(map(int, line.split())), False) for line in lines] == [
        "<end>",
        "user:a<end>assistant:",
        f"user:a<end>assistant:{answer}<end>user:b<end>assistant:",
    ]


def test_a_chat_says_when_the_context_is_full(built):
    assert "larger --context" in chat(built, "x" * 300, status=1)
