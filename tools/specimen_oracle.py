#!/usr/bin/env python3
"""Reference values and baseline timings for steering, from Hugging Face transformers.

steer     quick-scan rows, averaged over every predicted position of the passages
generate  greedy replies to one prompt, one specimen at a time, with the key-value cache

A specimen is L3N654+1, and a pair is L3N654+1,L9N2-0.5. Doses are calibrated on the passages.
float32 is the truth. The last line printed is JSON. Its times leave model loading out, and
specimens_per_s and generate's seconds also leave out the unsteered pass over the passages.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from oracle import Model, add_input_arguments, load_inputs

LENS_TOKENS = 8

Report = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["steer", "generate"])
    add_input_arguments(parser)
    parser.add_argument("specimens", nargs="+", metavar="specimen")
    parser.add_argument("--prompt", help="for generate: the user's message")
    parser.add_argument("--tokens", type=int, default=64, help="for generate: the longest reply")
    args = parser.parse_args()
    if (args.job == "generate") != (args.prompt is not None):
        parser.error("generate needs --prompt, and steer takes none")

    model, sequences = load_inputs(args)
    if args.job == "steer":
        report = steer(model, sequences, args.specimens)
    else:
        report = generate(Reference(model, sequences), args.model, args.specimens, args.prompt, args.tokens)
    print(json.dumps(report))


class Reference:
    """The unsteered run. Each sequence is scored from its `first_scored` position, or else from 0."""

    def __init__(self, model: Model, sequences: list[list[int]], first_scored: Sequence[int] = ()) -> None:
        self.model = model
        tensors = [torch.tensor(tokens, device=model.device) for tokens in sequences]
        self.texts = list(zip(tensors, first_scored or [0] * len(tensors), strict=True))
        self.targets = torch.cat([tokens[first + 1 :] for tokens, first in self.texts])
        norms: list[list[Tensor]] = [[] for _ in model.model.layers]
        with ExitStack() as hooks:
            for layer, seen in zip(model.model.layers, norms, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(record_norms, seen)))
            self.unsteered = self.log_probabilities()
        self.probabilities, self.top = self.unsteered.exp(), self.unsteered.argmax(-1)
        self.median_norms = [torch.cat(seen).quantile(0.5).item() for seen in norms]

    @torch.inference_mode()
    def log_probabilities(self) -> Tensor:
        logits = (self.model(tokens[None]).logits[0, first:-1] for tokens, first in self.texts)
        return torch.cat([rows.float().log_softmax(-1) for rows in logits])

    @contextmanager
    def steered(self, specimen: str) -> Iterator[None]:
        """Adds dose * median norm / |W_down[:, n]| to each neuron n at the down_proj input."""
        layers = self.model.model.layers
        with ExitStack() as hooks:
            for part in specimen.split(","):
                if not (match := re.fullmatch(r"L(\d+)N(\d+)([+-](?:\d+\.?\d*|\.\d+))", part)):
                    sys.exit(f"{part} is not a specimen such as L3N654+1.")
                layer, neuron, dose = int(match[1]), int(match[2]), float(match[3])
                if layer >= len(layers) or neuron >= layers[layer].mlp.down_proj.in_features:
                    sys.exit(f"The model has no neuron L{layer}N{neuron}.")
                down = layers[layer].mlp.down_proj
                shift = down.weight.new_zeros(down.in_features)
                shift[neuron] = dose * self.median_norms[layer] / down.weight[:, neuron].float().norm().item()
                hooks.enter_context(down.register_forward_pre_hook(lambda _m, x, shift=shift: x[0] + shift))
            yield

    def row(self, specimen: str) -> tuple[Report, Tensor]:
        """The measures, and each token's mean change in log-probability."""
        with self.steered(specimen):
            steered = self.log_probabilities()
        change = steered - self.unsteered
        lens = change.mean(0)
        row = {
            "kl": -(self.probabilities * change).sum(-1).mean().item(),
            "agreement": (self.top == steered.argmax(-1)).float().mean().item(),
            "delta_nll": -change.gather(1, self.targets[:, None]).mean().item(),
            "entropy": -(steered.exp() * steered).sum(-1).mean().item(),
            "lens": lens.topk(LENS_TOKENS).indices.tolist(),
        }
        return row, lens


def record_norms(seen: list[Tensor], _module: Any, _inputs: Any, output: Tensor) -> None:
    """The first position is an attention sink with an outsized norm, so it is left out."""
    seen.append(output[0, 1:].float().norm(dim=-1))


def steer(model: Model, sequences: list[list[int]], specimens: list[str]) -> Report:
    started = time.perf_counter()
    reference = Reference(model, sequences)
    calibrated = time.perf_counter()
    rows = {specimen: reference.row(specimen)[0] for specimen in specimens}
    ended, tokens = time.perf_counter(), sum(map(len, sequences))
    timing = {"tokens": tokens, "seconds": ended - started, "tokens_per_s": tokens / (ended - started)}
    return timing | {"specimens_per_s": len(specimens) / (ended - calibrated), "rows": rows}


class Chat:
    """One user message in, with thinking off, and a greedy reply out."""

    def __init__(self, model: Model, name: str) -> None:
        self.model = model
        self.tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(name)
        self.stop_tokens: set[int] = set()
        for source in (model.generation_config, model.config, self.tokenizer):
            ids = source.eos_token_id
            self.stop_tokens.update([ids] if isinstance(ids, int) else ids or [])

    def prompt(self, message: str) -> list[int]:
        encoded = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": message}], add_generation_prompt=True, enable_thinking=False
        )
        return list(encoded["input_ids"])

    @torch.inference_mode()
    def reply(self, prompt: list[int], longest: int) -> list[int]:
        """Without the stop token. `generate` would also apply a checkpoint's penalties and bans."""
        reply: list[int] = []
        unread, cache = prompt, None
        while len(reply) < longest:
            ids = torch.tensor([unread], device=self.model.device)
            output = self.model(ids, cache=cache, use_cache=True, logits_to_keep=1)
            unread, cache = [int(output.logits[0, -1].argmax())], output.cache
            if unread[0] in self.stop_tokens:
                break
            reply += unread
        return reply


def generate(reference: Reference, name: str, specimens: list[str], message: str, longest: int) -> Report:
    chat = Chat(reference.model, name)
    prompt, replies, tokens = chat.prompt(message), {}, 0
    started = time.perf_counter()
    for specimen in specimens:
        with reference.steered(specimen):
            replies[specimen] = chat.reply(prompt, longest)
        tokens += len(replies[specimen])
    seconds = time.perf_counter() - started
    decode = partial(chat.tokenizer.decode, clean_up_tokenization_spaces=False)
    texts = {specimen: decode(reply) for specimen, reply in replies.items()}
    return {"tokens": tokens, "seconds": seconds, "tokens_per_s": tokens / seconds, "replies": texts}


if __name__ == "__main__":
    main()
