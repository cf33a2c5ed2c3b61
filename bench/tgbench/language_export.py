"""Downloads the language model, and writes into a folder what the benchmark needs of it: a link to
the checkpoint, the same weights for llama.cpp, a text, and Transformers' greedy tokens."""

import json
import sys
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import gguf
import torch
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOPICS = "objects", "execmodel", "import", "function"  # The most prose-like of Python's manual.
GREEDY_TOKENS = 40
QUESTIONS = "Why is the sky blue?", "Write a C function that reverses a string."
OPENINGS = (
    "Once upon a time, in a village by the sea,",
    "Les élèves ont visité le musée, puis",
    topics["objects"][:1500],  # More tokens than one call takes.
)


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(tokens)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )


def interleave_halves(weights: NDArray[Any], head_size: int) -> NDArray[Any]:
    """llama.cpp rotates neighbours in a head, where Transformers pairs its two halves."""
    halves = weights.reshape(-1, 2, head_size // 2, weights.shape[-1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def convert(folder: Path, file: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(file, "llama")
    describe(writer, config)
    add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_text()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave_halves(weights, head_size)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def greedy_cases(checkpoint: Path) -> list[tuple[list[int], list[int]]]:
    """Each is a prompt and what follows it, even past the end of the text."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model: Any = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    model.generation_config.eos_token_id = None
    chats = [
        tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], tokenize=False, add_generation_prompt=True
        )
        for text in QUESTIONS
    ]
    cases = []
    for text in (*chats, *OPENINGS):
        inputs = tokenizer(text, return_tensors="pt")
        (tokens,) = model.generate(**inputs, do_sample=False, max_new_tokens=GREEDY_TOKENS).tolist()
        cases.append((tokens[:-GREEDY_TOKENS], tokens[-GREEDY_TOKENS:]))
    return cases


def export(folder: Path) -> None:
    checkpoint = folder / "checkpoint"
    checkpoint.unlink(missing_ok=True)
    checkpoint.symlink_to(snapshot_download(CHECKPOINT, allow_patterns=["*.json", "*.safetensors"]))
    convert(checkpoint, folder / "f32.gguf")
    paragraphs = (
        " ".join(lines.split()) for name in TOPICS for lines in topics[name].split("\n\n")
    )
    (folder / "text.txt").write_text("\n\n".join(paragraphs), "utf-8")
    # Last, so that it marks a complete export.
    (folder / "greedy.json").write_text(json.dumps(greedy_cases(checkpoint)))


if __name__ == "__main__":
    export(Path(sys.argv[1]))
