"""A tiny dense model's scans, on plain passages and on its own answers, replies, and some activations."""

from collections.abc import Sequence
from typing import Any

import torch

from near_ties import UnsoundError, check_reply
from oracle import load_model, tokenize
from specimen_oracle import LENS_TOKENS, Chat, Reference

MESSAGES = ["Who are you?", "  How high is the river?\n", "Count the hens: 1, 2, 小猫."]
REPLY_TOKENS = 40


def specimen_values(
    folder: str, texts: list[str], specimens: Sequence[str], least_endings: int
) -> dict[str, Any]:
    model = load_model(folder, "float32", "cpu")
    chat = Chat(model, folder)
    prompts = [chat.prompt(message) for message in MESSAGES]
    passages = Reference(model, tokenize(folder, texts))
    answered = [prompt + chat.reply(prompt, REPLY_TOKENS) for prompt in prompts]
    answers = Reference(model, answered, [len(prompt) - 1 for prompt in prompts])
    replies, endings = {}, set()
    for specimen in specimens:
        with passages.steered(specimen):
            replies[specimen] = [chat.reply(prompt, REPLY_TOKENS) for prompt in prompts]
            for prompt, reply in zip(prompts, replies[specimen], strict=True):
                following = check_reply(model, prompt, reply)
                endings.update([following] if len(reply) < REPLY_TOKENS else [])
    if len(endings) < least_endings:
        raise UnsoundError(f"fewer than {least_endings} of the stop tokens end a reply")

    activations: list[list[float]] = []
    for layer in model.model.layers:
        layer.mlp.down_proj.register_forward_pre_hook(lambda _m, x: activations.append(x[0][0, -1].tolist()))
    with torch.inference_mode():
        model(torch.tensor(prompts[:1]))
    return {
        "last_activations": activations.copy(),
        "messages": MESSAGES,
        "prompts": prompts,
        "reply_tokens": REPLY_TOKENS,
        "replies": replies,
        "scans": [scan(passages, specimens), scan(answers, specimens)],
    }


def scan(reference: Reference, specimens: Sequence[str]) -> dict[str, Any]:
    rows = {}
    for specimen in specimens:
        row, lens = reference.row(specimen)
        for key, largest in (("boosted", True), ("suppressed", False)):
            changes, ids = lens.topk(LENS_TOKENS, largest=largest)
            row[key] = list(zip(ids.tolist(), changes.tolist(), strict=True))
        rows[specimen] = row
    texts = [(tokens.tolist(), first_scored) for tokens, first_scored in reference.texts]
    return {"texts": texts, "median_norms": reference.median_norms, "rows": rows}
