#!/usr/bin/env python3
"""Write a seeded random DeepSeek-V4-Flash in the released layout: 2.1 GB, and about 3.6 GB a layer.

Needs no network. Tensors are streamed to disk in small pieces.
"""

import argparse
import json
from collections.abc import Iterator
from functools import cache
from math import log2, prod
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file
from torch import Tensor

from checkpoint_files import write_index, write_json, write_tokenizer
from compare import Array
from v4_layout import BLOCKS, FLASH, FP4, FP8, ITEM_BYTES, Config, Weight, shards, with_layers

PIECE_VALUES = 1 << 22
FP4_VALUES = torch.tensor([sign * size for sign in (1, -1) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6)])
FP8_LARGEST = 448
CODE_DEVIATIONS = {FP4: float(FP4_VALUES.square().mean().sqrt()), FP8: 128.0}
SCALE_STEPS = np.array([0, -1, 1, -2])  # Added to the exponents of a matrix's blocks.
SCALE_PERIOD = 1021  # A prime, so that the rows of a large matrix differ.
ROUTER_BIAS = (8.4, 9.0)  # As in the release. bf16 has only ten steps here.
# Stands for the draft blocks, which a loader must skip.
DRAFT = Weight("mtp.0.attn.wkv.weight", FP8, (8, 32))

# The mean and standard deviation, by how a name ends. Any other matrix keeps its inputs' size.
SPREADS = {
    "norm.weight": (1.0, 0.25),
    "embed.weight": (0.0, 1.0),
    "attn_sink": (1.0, 1.0),
    "ape": (0.0, 1.0),
    "_base": (0.0, 1.0),
    "_scale": (1.0, 0.25),
}
GAINS = {"gate.weight": 1.5, "head.weight": 2.0, "wo_b.weight": 2.0}


def write_released(folder: Path, config: Config, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng, groups = np.random.default_rng(seed), [*shards(config), [DRAFT]]
    files = {f"model-{n:05}-of-{len(groups):05}.safetensors": group for n, group in enumerate(groups, 1)}
    for name, weights in files.items():
        write_shard(folder / name, weights, config, rng)
    write_index(folder, list(files))
    write_json(folder / "config.json", config | {"bos_token_id": 0, "eos_token_id": 0})
    write_tokenizer(folder, config["vocab_size"])


def write_shard(path: Path, weights: list[Weight], config: Config, rng: Generator) -> None:
    """The safetensors package would need the whole shard in memory."""
    weights = sorted(weights, key=lambda weight: -ITEM_BYTES[weight.dtype])  # Keeps every tensor aligned.
    header, end = {}, 0
    for entry in (entry for weight in weights for entry in weight.entries()):
        start, end = end, end + entry.size
        header[entry.name] = {"dtype": entry.dtype, "shape": entry.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for weight in weights:
            file.writelines(piece.data for piece in random_pieces(weight, config, rng))


def random_pieces(weight: Weight, config: Config, rng: Generator) -> Iterator[Array]:
    """The contents of the weight's entries, in order."""
    values, *scales = weight.entries()
    mean, deviation = spread(weight)
    for count in piece_sizes(prod(values.shape)):
        if weight.name.endswith("tid2eid"):
            yield distinct_ids(weight.shape, config["n_routed_experts"], rng)
            break
        if weight.name.endswith("gate.bias"):
            yield rng.uniform(*ROUTER_BIAS, count).astype(np.float32)
        elif weight.dtype == "F32":
            yield rng.normal(mean, deviation, count).astype(np.float32)
        elif weight.dtype == FP4:
            yield random_bytes(count, rng)
        else:
            yield normal_codes(weight.dtype, mean, deviation).take(random_bytes(2 * count, rng).view("u2"))
    for scale in scales:
        blocks = prod(scale.shape)
        steps = SCALE_STEPS[rng.permutation(min(blocks, SCALE_PERIOD)) % len(SCALE_STEPS)]
        exponents = 127 + round(log2(deviation / CODE_DEVIATIONS[weight.dtype])) + steps
        yield np.resize(exponents.astype(np.uint8), blocks)


def spread(weight: Weight) -> tuple[float, float]:
    gain = next((gain for end, gain in GAINS.items() if weight.name.endswith(end)), 1.0)
    given = (spread for end, spread in SPREADS.items() if weight.name.endswith(end))
    return next(given, (0.0, gain / weight.shape[-1] ** 0.5))


def piece_sizes(count: int) -> Iterator[int]:
    return (min(PIECE_VALUES, count - start) for start in range(0, count, PIECE_VALUES))


def random_bytes(count: int, rng: Generator) -> Array:
    return rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count]


def distinct_ids(shape: tuple[int, ...], experts: int, rng: Generator) -> Array:
    rows, chosen = shape
    return np.stack([rng.choice(experts, chosen, replace=False) for _ in range(rows)])


@cache
def normal_codes(dtype: str, mean: float, deviation: float) -> Array:
    """The bits of 65,536 quantiles of a normal distribution. Looking them up is faster than sampling."""
    quantiles = torch.special.ndtri((torch.arange(1 << 16) + 0.5) / (1 << 16))
    if dtype == FP8:  # Its scales give it the deviation. Beyond the largest value lies NaN.
        codes = (quantiles * CODE_DEVIATIONS[FP8]).clamp(-FP8_LARGEST, FP8_LARGEST)
        return np.asarray(codes.to(torch.float8_e4m3fn).view(torch.uint8))
    return np.asarray((mean + deviation * quantiles).bfloat16().view(torch.int16))


def read_dequantised(folder: Path, config: Config) -> dict[str, Tensor]:
    """Under the released names. Both quantised formats widen to bf16 without loss."""
    stored = {name: value for file in folder.glob("*.safetensors") for name, value in load_file(file).items()}
    tensors = {}
    for weight in (weight for shard in shards(config) for weight in shard):
        values, *scales = (stored[entry.name] for entry in weight.entries())
        if weight.dtype == FP4:
            packed = values.view(torch.uint8).long()
            values = FP4_VALUES[torch.stack([packed & 15, packed >> 4], -1).flatten(1)]
        for scale in scales:
            rows, columns = (
                torch.arange(n) // by for n, by in zip(weight.shape, BLOCKS[weight.dtype], strict=True)
            )
            values = (values.float() * scale.float()[rows][:, columns]).bfloat16()
        tensors[weight.name] = values
    return tensors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    all_layers = range(1, FLASH["num_hidden_layers"] + 1)
    parser.add_argument("--layers", type=int, required=True, choices=all_layers, metavar="N")
    args = parser.parse_args()
    write_released(args.folder, with_layers(FLASH, args.layers))
