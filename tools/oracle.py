#!/usr/bin/env python3
"""Reference values and baseline timings from Hugging Face transformers.

--out holds, for passage i: i.tokens [T], i.nll [T-1], i.margins [routed layers, T], and i.experts,
i.gates and i.norms [routed layers, T, k], the slots sorted by expert id. A dense model gives only
tokens and nll. A margin is on the score that the router selects by, and is 0 in a layer routed by a
table. Text is tokenized as tokenizer.json says, and a control token's spelling is ordinary
text. float32 is the truth. The last line printed is JSON; its times leave model loading out.
"""

import argparse
import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, FineGrainedFP8Config, PreTrainedTokenizerFast

from passages import read_texts
from routers import Router, Routing, is_hashed, margins, route_around, router_of
from v4_layout import BLOCKS, FP8

Model = Any  # The families share no typed interface.
ExpertsByLayer = dict[int, list[int]]
Observed = defaultdict[str, list[Tensor]]  # By name, a tensor [tokens, ...] for each routed layer.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_input_arguments(parser)
    parser.add_argument("--out", metavar="FILE.safetensors")
    for edit, effect in [("--ablate", "chosen, and their output dropped"), ("--mask", "never chosen")]:
        parser.add_argument(edit, type=parse_experts, default={}, metavar="L20e3,L9e22", help=effect)
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()

    model, passages = load_inputs(args)
    sequences = [torch.tensor(ids) for ids in passages]
    with torch.inference_mode():
        # Margins are left out of a run that is only timed.
        observed = observe(model, args.ablate, args.mask, with_margins=args.out is not None)
        if args.device == "cuda":  # A GPU's first use of each shape would be much of so short a time.
            capture(model, sequences, args.batch, observed)
        started = time.perf_counter()
        result = capture(model, sequences, args.batch, observed)
        seconds = time.perf_counter() - started
    if args.out:
        save_file({key: value.contiguous() for key, value in result.items()}, args.out)
    tokens = sum(map(len, sequences))
    print(json.dumps({"tokens": tokens, "seconds": seconds, "tokens_per_s": tokens / seconds}))


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a hub id or a folder")
    parser.add_argument("passages", type=Path, help="JSON Lines")
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--limit", type=int, help="use only the first passages")


def load_inputs(args: argparse.Namespace) -> tuple[Model, list[list[int]]]:
    """The model, ready to be timed, and each passage's tokens."""
    model = load_model(args.model, args.dtype, args.device)
    sequences = tokenize(args.model, read_texts(args.passages, args.limit))
    with torch.inference_mode():
        model(torch.tensor(sequences[:1], device=model.device)).logits.cpu()  # Pages the weights in.
    return model, sequences


def parse_experts(text: str) -> ExpertsByLayer:
    experts: ExpertsByLayer = {}
    for name in text.split(","):
        if not (match := re.fullmatch(r"L(\d+)e(\d+)", name.strip())):
            raise argparse.ArgumentTypeError(f"{name!r} is not an expert id such as L20e3")
        experts.setdefault(int(match[1]), []).append(int(match[2]))
    return experts


def load_model(name: str, dtype: str, device: str) -> Model:
    """An FP8 or FP4 checkpoint is dequantised, so that activations are not rounded."""
    torch.backends.cudnn.allow_tf32 = False  # Or a float32 convolution on a GPU is not float32.
    options: dict[str, Any] = {"dtype": getattr(torch, dtype), "device_map": device}
    is_quantised = hasattr(AutoConfig.from_pretrained(name), "quantization_config")
    if is_quantised:
        options["quantization_config"] = FineGrainedFP8Config(dequantize=True)
    loaded: Any = AutoModelForCausalLM.from_pretrained(name, output_loading_info=True, **options)
    model, info = loaded
    if info["missing_keys"]:  # transformers would make up their values.
        sys.exit(f"The checkpoint lacks {sorted(info['missing_keys'])}.")
    if is_quantised and has_partial_blocks(model):
        sys.exit("transformers dequantises a matrix wrongly unless its FP8 blocks are whole.")
    return model.eval()


def has_partial_blocks(model: Model) -> bool:
    linears = (module for module in model.model.layers.modules() if isinstance(module, torch.nn.Linear))
    blocks = (pair for linear in linears for pair in zip(linear.weight.shape, BLOCKS[FP8], strict=True))
    return any(size > block and size % block for size, block in blocks)


def tokenize(name: str, texts: list[str]) -> list[list[int]]:
    # AutoTokenizer may replace the file's pre-tokenizer with that of a class it picks.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(name, split_special_tokens=True)
    return [tokenizer(text).input_ids for text in texts]


def routed_blocks(model: Model) -> dict[int, Any]:
    """By layer."""
    return {
        int(match[1]): module
        for name, module in model.named_modules()
        if hasattr(module, "experts") and (match := re.search(r"layers\.(\d+)\.", name))
    }


def observe(model: Model, ablated: ExpertsByLayer, masked: ExpertsByLayer, with_margins: bool) -> Observed:
    """Edit the routed layers, and make every forward pass append to the result."""
    blocks = routed_blocks(model)
    for layer, ids in [*ablated.items(), *masked.items()]:
        if layer not in blocks or max(ids) >= blocks[layer].experts.num_experts:
            sys.exit(f"Layer {layer} does not have the experts {ids}.")
    observed: Observed = defaultdict(list)
    for layer, block in blocks.items():
        dropped = torch.tensor(ablated[layer], device=model.device) if layer in ablated else None
        block.experts.forward = partial(run_experts, block.experts.forward, dropped, observed)
        router = router_of(block)
        if layer in masked:
            if is_hashed(router):
                sys.exit(f"Layer {layer} is routed by a table, so its experts cannot be masked.")
            router.forward = partial(route_around, router, router.forward, masked[layer])
        if with_margins:
            router.register_forward_hook(partial(record_margins, observed, masked.get(layer, [])))
    return observed


def run_experts(
    forward: Callable[..., Tensor],
    dropped: Tensor | None,
    observed: Observed,
    hidden: Tensor,
    experts: Tensor,
    gates: Tensor,
) -> Tensor:
    """Run every (token, slot) pair as its own top-1 call, to see unweighted outputs."""
    tokens, k = experts.shape
    outputs = forward(hidden.repeat_interleave(k, 0), experts.reshape(-1, 1), gates.new_ones(tokens * k, 1))
    outputs = outputs.view(tokens, k, -1)
    observed["experts"].append(experts)
    observed["gates"].append(gates.float())
    observed["norms"].append(outputs.norm(dim=-1).float())
    if dropped is not None:
        gates = gates * ~torch.isin(experts, dropped)
    return torch.bmm(gates[:, None].to(outputs.dtype), outputs)[:, 0]


def record_margins(
    observed: Observed, masked: list[int], router: Router, _inputs: object, routing: Routing
) -> None:
    observed["margins"].append(margins(router, routing, masked))


def batches(sequences: list[Tensor], size: int) -> Iterator[tuple[list[int], Tensor]]:
    """Yield (indices, ids), grouped by length. Right padding cannot reach a causal prefix."""
    order = sorted(range(len(sequences)), key=lambda i: len(sequences[i]))
    for start in range(0, len(order), size):
        group = order[start : start + size]
        yield group, torch.nn.utils.rnn.pad_sequence([sequences[i] for i in group], batch_first=True)


def capture(model: Model, sequences: list[Tensor], batch: int, observed: Observed) -> dict[str, Tensor]:
    result: dict[str, Tensor] = {}
    for group, ids in batches(sequences, batch):
        observed.clear()
        ids = ids.to(model.device)
        logits = model(ids, use_cache=False).logits
        # Each is [routed layers, batch, T, ...].
        routing = {
            name: torch.unflatten(torch.stack(layers), 1, ids.shape) for name, layers in observed.items()
        }
        if routing:
            order = routing["experts"].argsort(-1)
            routing |= {name: routing[name].gather(-1, order) for name in ("experts", "gates", "norms")}
        for row, i in enumerate(group):
            n = len(sequences[i])
            predicted = logits[row, : n - 1].float()
            result[f"{i}.tokens"] = sequences[i]
            result[f"{i}.nll"] = F.cross_entropy(predicted, ids[row, 1:n], reduction="none").cpu()
            for name, value in routing.items():
                result[f"{i}.{name}"] = value[:, row, :n].to("cpu", copy=True)
    return result


if __name__ == "__main__":
    main()
