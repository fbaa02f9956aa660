#!/usr/bin/env python3
"""Write the tiny checkpoints in tests/fixtures, and what transformers computes with them."""

import json
import random
import shutil
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file

from compare import compare
from lens_oracle import read_lenses, write_random_lens
from oracle import load_model
from passages import ROOT, read_texts
from programs import Workload
from random_checkpoint import CONTROL_TOKEN, GRANITE, write_checkpoint
from specimen_oracle import LENS_TOKENS, Chat, Reference, tokenize

FIXTURES = ROOT / "tests/fixtures"
LONG_TOKENS = 16_384
LONG_TAIL = 256

# Most sizes fill no whole vector or tile, so that the kernels' edges are used.
TINY_GRANITE: dict[str, Any] = GRANITE | {
    "vocab_size": 515,
    "hidden_size": 48,
    "intermediate_size": 24,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_local_experts": 12,
    "num_experts_per_tok": 3,
    "max_position_embeddings": LONG_TOKENS,
    "rope_theta": 50_000.0,
    "rms_norm_eps": 0.01,
    "attention_multiplier": 0.125,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.4,
    "logits_scaling": 1.5,
}

TINY_LLAMA: dict[str, Any] = {
    "model_type": "llama",
    "vocab_size": 301,
    "hidden_size": 40,
    "intermediate_size": 70,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 0.001,
    "tie_word_embeddings": False,
    # Pairs of channels fall in each of the three bands: kept, blended and slowed.
    "rope_parameters": {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    },
}

# By name: the checkpoint, and the options that Routescope and the oracle both take.
CASES = {
    "granite": ("granite", []),
    "granite-ablated": ("granite", ["--ablate", "L0e2,L1e5,L1e7,L2e11"]),
    "granite-masked": ("granite", ["--mask", "L0e2,L1e5,L1e7,L2e11"]),
    "llama": ("llama", []),
}

# It uses what released templates do: whitespace control, Python's methods and transformers' variables.
CHAT_TEMPLATE = """\
{{ bos_token }}You keep the lock, and you answer briefly.
{% for message in messages %}
    {% if not message.role.startswith('user') %}
        {{ raise_exception('only the user speaks') }}
    {% endif %}
{{ bos_token + message['role'] }}: {{ message.content.strip() }}{{ bos_token }}
{% endfor %}
{% if add_generation_prompt %}
keeper:{% if enable_thinking is not defined or enable_thinking %} (thinking){% endif %}
{% endif %}
"""
# config.json names token 0. These two end some of the replies below.
GENERATION_STOP_TOKENS = [158]
TOKENIZER_STOP_TOKEN = "ò"
MESSAGES = ["Who are you?", "  How high is the river?\n", "Count the hens: 1, 2, 小猫."]
SPECIMENS = [
    "L0N3+1",
    "L0N69-2",
    "L1N7+0.5",
    "L1N0-1",
    "L0N11+0.03",
    "L0N5+1,L1N9-0.5",
    "L0N5+1,L0N6+1",
    "L0N3+0",
]
REPLY_TOKENS = 40


def main() -> None:
    for folder in ("granite", "llama", "reference"):
        shutil.rmtree(FIXTURES / folder, ignore_errors=True)
    write_checkpoint(FIXTURES / "granite", TINY_GRANITE)
    write_checkpoint(FIXTURES / "llama", TINY_LLAMA, adds_beginning=True, shard_size="50KB")
    (FIXTURES / "reference").mkdir()
    cases = {name: write_case(name, model, options) for name, (model, options) in CASES.items()}
    (FIXTURES / "reference/cases.json").write_text(json.dumps(cases, indent=2) + "\n")
    write_long_passage()
    write_lenses()
    write_chat_files()
    write_specimens()


def write_case(name: str, model: str, options: list[str]) -> dict[str, Any]:
    """Save the float32 capture, and return the case with how close bf16 transformers comes to it."""
    workload = Workload(FIXTURES / model, read_texts(FIXTURES / "passages.jsonl"))
    truth = workload.oracle_capture(*options)
    narrowed = {
        key: value.astype(np.int16) if value.dtype == np.int64 else value for key, value in truth.items()
    }
    save_file(narrowed, FIXTURES / f"reference/{name}.safetensors")
    bf16 = compare(truth, workload.oracle_capture("--dtype=bfloat16", *options))
    return {"model": model, "options": options, "bf16": bf16}


def write_long_passage() -> None:
    """As many digits as the tiny Granite takes, and the losses on the last of them."""
    text = "".join(random.Random(0).choices("0123456789", k=LONG_TOKENS))
    nll = Workload(FIXTURES / "granite", [text]).oracle_capture()["0.nll"]
    tail = [round(float(loss), 5) for loss in nll[-LONG_TAIL:]]
    (FIXTURES / "reference/long.json").write_text(json.dumps({"text": text, "last_nll": tail}) + "\n")


def write_lenses() -> None:
    jacobians = write_random_lens(FIXTURES / "reference/lens.pt", [0, 1], TINY_GRANITE["hidden_size"])
    lenses = read_lenses(FIXTURES / "granite", read_texts(FIXTURES / "passages.jsonl")[0], jacobians)
    (FIXTURES / "reference/lenses.json").write_text(json.dumps(lenses, separators=(",", ":")) + "\n")


def write_chat_files() -> None:
    tokenizer_config = {"bos_token": CONTROL_TOKEN, "eos_token": TOKENIZER_STOP_TOKEN}
    for name, text in {
        "chat_template.jinja": CHAT_TEMPLATE,
        "tokenizer_config.json": json.dumps(tokenizer_config) + "\n",
        "generation_config.json": json.dumps({"eos_token_id": GENERATION_STOP_TOKENS}) + "\n",
    }.items():
        (FIXTURES / "llama" / name).write_text(text)


def write_specimens() -> None:
    """Scans on plain passages and on the model's own answers, replies, and some activations."""
    name = str(FIXTURES / "llama")
    model = load_model(name, "float32", "cpu")
    chat = Chat(model, name)
    prompts = [chat.prompt(message) for message in MESSAGES]
    passages = Reference(model, tokenize(name, read_texts(FIXTURES / "passages.jsonl")[1:]))
    answered = [prompt + chat.reply(prompt, REPLY_TOKENS) for prompt in prompts]
    answers = Reference(model, answered, [len(prompt) - 1 for prompt in prompts])
    replies = {}
    for specimen in SPECIMENS:
        with passages.steered(specimen):
            replies[specimen] = [chat.reply(prompt, REPLY_TOKENS) for prompt in prompts]

    activations: list[list[float]] = []
    for layer in model.model.layers:
        layer.mlp.down_proj.register_forward_pre_hook(lambda _m, x: activations.append(x[0][0, -1].tolist()))
    with torch.inference_mode():
        model(torch.tensor(prompts[:1]))
    values = {
        "last_activations": activations.copy(),
        "messages": MESSAGES,
        "prompts": prompts,
        "reply_tokens": REPLY_TOKENS,
        "replies": replies,
        "scans": [scan(passages), scan(answers)],
    }
    (FIXTURES / "reference/specimens.json").write_text(json.dumps(values, separators=(",", ":")) + "\n")


def scan(reference: Reference) -> dict[str, Any]:
    rows = {}
    for specimen in SPECIMENS:
        row, lens = reference.row(specimen)
        for key, largest in (("boosted", True), ("suppressed", False)):
            changes, ids = lens.topk(LENS_TOKENS, largest=largest)
            row[key] = list(zip(ids.tolist(), changes.tolist(), strict=True))
        rows[specimen] = row
    texts = [(tokens.tolist(), first_scored) for tokens, first_scored in reference.texts]
    return {"texts": texts, "median_norms": reference.median_norms, "rows": rows}


if __name__ == "__main__":
    main()
