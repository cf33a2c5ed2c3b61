"""Chats with a compiled model. This turns text into tokens and back; generate.c does the rest."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

REPOSITORY = Path(__file__).resolve().parents[2]


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def stop_tokens(folder: Path) -> list[int]:
    config = read_json(folder / "config.json") | read_json(folder / "generation_config.json")
    ids = config.get("eos_token_id")
    return [ids] if isinstance(ids, int) else ids or []


def apply_template(folder: Path, messages: list[dict[str, str]]) -> str:
    config = read_json(folder / "tokenizer_config.json")
    own_file = folder / "chat_template.jinja"
    template = own_file.read_text("utf-8") if own_file.exists() else config.get("chat_template")
    if not isinstance(template, str):
        sys.exit(f"{folder} has no single chat template; use --raw")
    special = {
        name: token["content"] if isinstance(token, dict) else token
        for name, token in config.items()
        if name.endswith("_token") and token
    }
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    jinja.globals |= {"raise_exception": sys.exit, "strftime_now": time.strftime, **special}
    return jinja.from_string(template).render(messages=messages, add_generation_prompt=True)


def generate(model: subprocess.Popen[str], prompt: list[int]) -> Iterator[int]:
    assert model.stdin and model.stdout
    print(*prompt, file=model.stdin, flush=True)
    while (line := model.stdout.readline().strip()).isdigit():
        yield int(line)
    if line == "full":
        sys.exit("\nThe context is full; start again, or compile with a larger --context.")
    if not line:
        sys.exit(1)  # The program has said why.


def stream(tokenizer: Tokenizer, tokens: Iterator[int], start: list[int]) -> str:
    """Prints the text that follows `start`, holding a character back until all its bytes are in."""
    decoder, text = DecodeStream(start, skip_special_tokens=True), ""
    for token in tokens:
        piece = decoder.step(tokenizer, token) or ""
        print(piece, end="", flush=True)
        text += piece
    print(flush=True)
    return text


def typed_lines() -> Iterator[str]:
    try:
        while True:
            yield input("> " if sys.stdin.isatty() else "")
    except EOFError:
        return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="the checkpoint")
    add("prompts", nargs="*", help="the user's turns (default: the lines of standard input)")
    add("--raw", action="store_true", help="continue each prompt, with no chat template")
    add("--limit", default="512", help="the most tokens in an answer (default: 512)")
    add("--threads", default="0", help="(default: one for each core)")
    add("--program", type=Path, default=REPOSITORY / "build/llm/generate")
    options = parser.parse_intermixed_args()
    for needed in (options.folder / "tokenizer.json", options.program):
        if not needed.is_file():
            sys.exit(f"{needed} is missing; README.md says how to get it")

    tokenizer = Tokenizer.from_file(str(options.folder / "tokenizer.json"))
    stops = " ".join(map(str, stop_tokens(options.folder)))
    command = options.program.resolve(), options.threads, options.limit, stops
    messages: list[dict[str, str]] = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as model:
        for text in filter(None, options.prompts or typed_lines()):
            if options.raw:
                prompt = tokenizer.encode(text).ids
                stream(tokenizer, generate(model, prompt), prompt)
            else:
                messages.append({"role": "user", "content": text})
                text = apply_template(options.folder, messages)
                prompt = tokenizer.encode(text, add_special_tokens=False).ids
                answer = stream(tokenizer, generate(model, prompt), [])
                messages.append({"role": "assistant", "content": answer})


if __name__ == "__main__":
    main()
