#!/usr/bin/env python3
"""Write a seeded random checkpoint with a released model's dimensions. Needs no network."""

import argparse
from pathlib import Path

from random_checkpoint import write_checkpoint
from random_qwen3_5 import write_qwen3_5
from random_v4 import write_released
from real_configs import GRANITE, QWEN3_5_4B, QWEN3_30B, qwen3_5_layers
from tiny_models import TINY_GRANITE, TINY_QWEN3_5, TINY_QWEN3_MOE, TINY_V4
from v4_layout import FLASH, Config, with_layers

# transformers cannot dequantise partial blocks. As at real size, a short passage loses no group to the
# indexer, so that no result rests on a tie there.
WHOLE_BLOCK_V4 = TINY_V4 | {"q_lora_rank": 128, "head_dim": 32, "index_head_dim": 16, "index_topk": 512}

# The real dimensions, and tiny ones.
CONFIGS: dict[str, tuple[Config, Config]] = {
    "granite": (GRANITE, TINY_GRANITE),
    "qwen3-moe": (QWEN3_30B, TINY_QWEN3_MOE | {"mlp_only_layers": []}),
    "qwen3.5": (QWEN3_5_4B, TINY_QWEN3_5),
    "deepseek-v4": (FLASH, WHOLE_BLOCK_V4),
}
EXPERT_KEYS = ("num_local_experts", "num_experts", "n_routed_experts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=CONFIGS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, required=True)
    parser.add_argument("--experts", type=int, help="keep at most this many in a layer")
    parser.add_argument("--tiny", action="store_true", help="use the test checkpoints' widths")
    args = parser.parse_args()
    real, tiny = CONFIGS[args.family]
    if not 0 < args.layers <= real["num_hidden_layers"]:
        parser.error(f"{args.family} has 1 to {real['num_hidden_layers']} layers")
    config = tiny if args.tiny else real
    if args.experts is not None:
        if args.experts <= config.get("num_experts_per_tok", 0):
            parser.error("--experts must be more than a token uses")
        config = config | {key: min(config[key], args.experts) for key in EXPERT_KEYS if key in config}

    if args.family == "deepseek-v4":
        pattern = {key: FLASH[key] for key in ("num_hidden_layers", "compress_ratios")}
        write_released(args.folder, with_layers(config | pattern, args.layers))
    elif args.family == "qwen3.5":
        write_qwen3_5(args.folder, config | qwen3_5_layers(args.layers))
    else:
        write_checkpoint(args.folder, config | {"num_hidden_layers": args.layers})


if __name__ == "__main__":
    main()
