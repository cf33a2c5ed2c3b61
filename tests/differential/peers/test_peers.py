"""Operators with random attributes, shapes and dtypes, against ONNX Runtime and ONNX's reference.

Both have faults, so tgcc has to agree with one of them, unless disputes.py says why not.
TGCC_SEED and TGCC_SEEDS choose the models.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

from disputes import settled
from peers import Case, NotOnnx, Peers, difference, to_onnx

BUILD = Path(os.environ.get("TGCC", Path(__file__).parents[3] / "build" / "tgcc")).resolve().parent
# What tgcc needs at compile time is a documented limit, and a peer may take it from the data.
LIMITS = ("must be known at compile time", "fix it with --dim", "'coefficients' is empty")


def verdict(peers, stem):
    """A word for the tally, or a failure as a sentence."""
    try:
        case = Case.read(stem)
        answers = peers.answers(to_onnx(case), case.feed)
    except NotOnnx:
        return "not_onnx"
    if stem.with_suffix(".txt").exists():
        refusal = stem.with_suffix(".txt").read_text()
        is_invalid = len(answers) < 2 or any(x.size == 0 for x in case.feed.values())
        return "refused" if is_invalid or any(x in refusal for x in LIMITS) else refusal
    own = json.loads(stem.with_suffix(".outputs.json").read_text())["outputs"]
    differences = {peer: difference(own, outputs) for peer, outputs in answers.items()}
    agreeing = [peer for peer, found in differences.items() if not found]
    if agreeing or not answers:
        return "+".join(agreeing) or "no_peer"
    return settled(case, answers) or f"it differs from {differences}"


def test_operators_agree_with_a_peer(tmp_path):
    subprocess.run([BUILD / "tests" / "write_models", tmp_path, "1500"], check=True)
    stems = sorted(tmp_path / path.name.split(".")[0] for path in tmp_path.glob("*.inputs.json"))
    with Peers() as peers:
        verdicts = {stem: verdict(peers, stem) for stem in stems}
    tally = Counter(word for word in verdicts.values() if " " not in word)
    print(*(f"{count:6} {word}" for word, count in tally.most_common()), sep="\n")
    assert [f"{stem}.json: {found}" for stem, found in verdicts.items() if " " in found] == []
    assert tally["reference+runtime"] > len(stems) / 3
