#!/usr/bin/env python3
"""Write the tiny checkpoints in tests/fixtures, and what transformers computes with them."""

import argparse
import json
import random
import shutil
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from transformers.utils import logging

from checkpoint_files import write_json
from compare import Capture, compare
from lens_oracle import layer_outputs, lens_nll, read_lenses, write_random_lens
from near_ties import UnsoundError, check_reply, refusing_near_ties
from oracle import capture, load_model, observe, parse_experts, routed_blocks, tokenize
from passages import FIXTURES, read_texts
from routers import check_rule, is_hashed, router_of
from specimen_fixture import REPLY_TOKENS, specimen_values
from specimen_oracle import Chat
from tiny_models import LONG_TOKENS, TINY_GRANITE, TINY_MODELS

REFERENCE = FIXTURES / "reference"
TEXTS = read_texts(FIXTURES / "passages.jsonl")
LONG_TAIL = 256
# The longest has one group of DeepSeek-V4's heavy compressor, and its reply completes another.
PROMPT_TOKENS = (3, 21, 245)
PROMPTS_TRIED = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=f"default: {' '.join(TINY_MODELS)}")
    parser.add_argument("--search", action="store_true", help="try further seeds until one is sound")
    args = parser.parse_args()
    if unknown := set(args.names) - set(TINY_MODELS):
        parser.error(f"there is no tiny checkpoint named {min(unknown)}")
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    torch.set_num_threads(2)  # The last bits of a sum depend on it.
    REFERENCE.mkdir(exist_ok=True)
    for name in args.names or TINY_MODELS:
        for seed in count(TINY_MODELS[name].seed):
            try:
                write_fixture(name, seed)
                break
            except UnsoundError as reason:
                print(f"{name}, seed {seed}: {reason}.", flush=True)
                if not args.search:
                    sys.exit("Find another seed with --search, and put it in tiny_models.py.")
        print(f"Wrote {name} with seed {seed}.", flush=True)


def write_fixture(name: str, seed: int) -> None:
    tiny = TINY_MODELS[name]
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    tiny.write(FIXTURES / name, seed=seed)
    source = FIXTURES / (tiny.same_as or name)
    truths = {case: captured(source, TEXTS, options) for case, options in tiny.cases(name).items()}
    if tiny.specimens:
        file = "specimens.json" if name == "llama" else f"specimens-{name}.json"
        write_compact(REFERENCE / file, specimen_values(str(source), TEXTS[1:], tiny.specimens, tiny.endings))
    for case, options in tiny.cases(name).items():
        save_capture(truths[case], REFERENCE / f"{case}.safetensors")
        bf16 = compare(truths[case], captured(source, TEXTS, options, "bfloat16"))
        update(REFERENCE / "cases.json", case, {"model": name, "options": options, "bf16": bf16}, write_json)
    update(REFERENCE / "contract.json", name, contract(source), write_compact)
    if name == "granite":
        write_long_passage()
        write_lenses()


@torch.inference_mode()
def captured(folder: Path, texts: list[str], options: list[str], dtype: str = "float32") -> Capture:
    """What oracle.py gives with these options. A float32 capture of the test passages is checked too."""
    model = load_model(str(folder), dtype, "cpu")
    edits = {
        option: parse_experts(experts) for option, experts in zip(options[::2], options[1::2], strict=True)
    }
    ablated, masked = edits.get("--ablate", {}), edits.get("--mask", {})
    is_checked = dtype == "float32" and texts == TEXTS
    for router in map(router_of, routed_blocks(model).values()):
        if is_checked and not is_hashed(router):
            check_rule(router, torch.randn(200, model.config.hidden_size, generator=torch.manual_seed(0)))
    observed = observe(model, ablated, masked, with_margins=True)
    sequences = [torch.tensor(tokens) for tokens in tokenize(str(folder), texts)]
    with refusing_near_ties(model, masked) if is_checked else nullcontext():
        return {
            key: value.contiguous().numpy() for key, value in capture(model, sequences, 1, observed).items()
        }


def save_capture(truth: Capture, path: Path) -> None:
    save_file(
        {key: value.astype(np.int16) if value.dtype == np.int64 else value for key, value in truth.items()},
        path,
    )


def contract(folder: Path) -> dict[str, Any]:
    """Greedy continuations of pieces of the first passage, and the logit lens's mean loss on all of it."""
    chat = Chat(load_model(str(folder), "float32", "cpu"), str(folder))
    tokens = tokenize(str(folder), TEXTS[:1])[0]
    prompts, replies = zip(*(continuation(chat, tokens, length) for length in PROMPT_TOKENS), strict=True)
    ids = torch.tensor(tokens)
    losses = [lens_nll(chat.model, output, ids) for output in layer_outputs(chat.model, ids)]
    return {"prompts": prompts, "replies": replies, "lens_nll": losses}


def continuation(chat: Chat, tokens: list[int], length: int) -> tuple[list[int], list[int]]:
    """A prompt of this length, and its reply: the most varied, since a repeat says little about a cache."""
    sound = []
    for start in range(PROMPTS_TRIED):
        prompt = tokens[start : start + length]
        reply = chat.reply(prompt, REPLY_TOKENS)
        with suppress(UnsoundError):
            check_reply(chat.model, prompt, reply)
            sound.append((prompt, reply))
    if not sound:
        raise UnsoundError(f"every reply to {length} tokens rests on a near tie")
    return max(sound, key=lambda pair: len(set(pair[1])))


def write_long_passage() -> None:
    """As many digits as the tiny Granite takes, and the losses on the last of them."""
    text = "".join(random.Random(0).choices("0123456789", k=LONG_TOKENS))
    nll = captured(FIXTURES / "granite", [text], [])["0.nll"]
    tail = [round(float(loss), 5) for loss in nll[-LONG_TAIL:]]
    (REFERENCE / "long.json").write_text(json.dumps({"text": text, "last_nll": tail}) + "\n")


def write_lenses() -> None:
    jacobians = write_random_lens(REFERENCE / "lens.pt", [0, 1], TINY_GRANITE["hidden_size"])
    write_compact(REFERENCE / "lenses.json", read_lenses(FIXTURES / "granite", TEXTS[0], jacobians))


def write_compact(path: Path, values: object) -> None:
    path.write_text(json.dumps(values, separators=(",", ":")) + "\n")


def update(path: Path, key: str, value: object, write: Callable[[Path, object], None]) -> None:
    write(path, (json.loads(path.read_text()) if path.exists() else {}) | {key: value})


if __name__ == "__main__":
    main()
