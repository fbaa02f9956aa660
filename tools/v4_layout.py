"""The released layout of DeepSeek-V4-Flash: its config, and each shard's tensors. No draft blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, prod
from typing import Any

Config = dict[str, Any]

FLASH: Config = {
    "architectures": ["DeepseekV4ForCausalLM"],
    "model_type": "deepseek_v4",
    "torch_dtype": "bfloat16",
    "vocab_size": 129280,
    "hidden_size": 4096,
    "num_hidden_layers": 43,
    "max_position_embeddings": 1048576,
    "rms_norm_eps": 1e-6,
    "tie_word_embeddings": False,
    "num_nextn_predict_layers": 1,
    "hc_mult": 4,
    "hc_sinkhorn_iters": 20,
    "hc_eps": 1e-6,
    "num_attention_heads": 64,
    "num_key_value_heads": 1,
    "head_dim": 512,
    "q_lora_rank": 1024,
    "o_groups": 8,
    "o_lora_rank": 1024,
    "attention_bias": False,
    "sliding_window": 128,
    "compress_ratios": [0, 0, *[4, 128] * 20, 4, 0, 0, 0],  # The last three are the draft blocks'.
    "index_n_heads": 64,
    "index_head_dim": 128,
    "index_topk": 512,
    "qk_rope_head_dim": 64,
    "rope_theta": 10000,
    "compress_rope_theta": 160000,
    "rope_scaling": {
        "type": "yarn",
        "factor": 16,
        "original_max_position_embeddings": 65536,
        "beta_fast": 32,
        "beta_slow": 1,
    },
    "n_routed_experts": 256,
    "n_shared_experts": 1,
    "num_experts_per_tok": 6,
    "num_hash_layers": 3,
    "moe_intermediate_size": 2048,
    "hidden_act": "silu",
    "swiglu_limit": 10.0,
    "scoring_func": "sqrtsoftplus",
    "topk_method": "noaux_tc",
    "norm_topk_prob": True,
    "routed_scaling_factor": 1.5,
    "expert_dtype": "fp4",
    "quantization_config": {
        "quant_method": "fp8",
        "fmt": "e4m3",
        "scale_fmt": "ue8m0",
        "weight_block_size": [128, 128],
        "activation_scheme": "dynamic",
    },
}

INDEXED_RATIO = 4
FP4, FP8 = "I8", "F8_E4M3"
BLOCKS = {FP4: (1, 32), FP8: (128, 128)}  # The rows and columns that share a scale.
ITEM_BYTES = {FP4: 1, FP8: 1, "F8_E8M0": 1, "BF16": 2, "F32": 4, "I64": 8}


@dataclass(frozen=True)
class Entry:
    """A tensor as a safetensors header gives it."""

    name: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        """In bytes."""
        return prod(self.shape) * ITEM_BYTES[self.dtype]


@dataclass(frozen=True)
class Weight:
    """A tensor as the model sees it: `shape` counts values, though FP4 packs two in a byte."""

    name: str
    dtype: str
    shape: tuple[int, ...]

    def entries(self) -> list[Entry]:
        """The values, and then their scales if they are quantised."""
        if self.dtype not in BLOCKS:
            return [Entry(self.name, self.dtype, self.shape)]
        rows, columns = self.shape
        grid = tuple(ceil(size / block) for size, block in zip(self.shape, BLOCKS[self.dtype], strict=True))
        return [
            Entry(self.name, self.dtype, (rows, columns // 2 if self.dtype == FP4 else columns)),
            Entry(self.name.removesuffix("weight") + "scale", "F8_E8M0", grid),
        ]


def with_layers(config: Config, layers: int) -> Config:
    """The first layers, and still the draft blocks' ratios."""
    ratios = config["compress_ratios"]
    kept = ratios[:layers] + ratios[config["num_hidden_layers"] :]
    return config | {"num_hidden_layers": layers, "compress_ratios": kept}


def shards(config: Config) -> list[list[Weight]]:
    """The embedding, each layer, and the head."""
    width, table = config["hidden_size"], (config["vocab_size"], config["hidden_size"])
    head = [
        *hyper_connection("hc_head", config, outputs=config["hc_mult"], scales=1),
        Weight("norm.weight", "BF16", (width,)),
        Weight("head.weight", "BF16", table),
    ]
    layers = [list(layer(config, index)) for index in range(config["num_hidden_layers"])]
    return [[Weight("embed.weight", "BF16", table)], *layers, head]


def layer(config: Config, index: int) -> Iterator[Weight]:
    prefix, streams = f"layers.{index}", config["hc_mult"]
    for part in ("attn", "ffn"):
        yield from hyper_connection(f"{prefix}.hc_{part}", config, outputs=(2 + streams) * streams, scales=3)
        yield Weight(f"{prefix}.{part}_norm.weight", "BF16", (config["hidden_size"],))
    yield from attention(f"{prefix}.attn", config, config["compress_ratios"][index])
    yield from experts(f"{prefix}.ffn", config, is_hashed=index < config["num_hash_layers"])


def hyper_connection(prefix: str, config: Config, outputs: int, scales: int) -> Iterator[Weight]:
    yield Weight(f"{prefix}_fn", "F32", (outputs, config["hc_mult"] * config["hidden_size"]))
    yield Weight(f"{prefix}_base", "F32", (outputs,))
    yield Weight(f"{prefix}_scale", "F32", (scales,))


def attention(prefix: str, config: Config, ratio: int) -> Iterator[Weight]:
    width, heads, head = config["hidden_size"], config["num_attention_heads"], config["head_dim"]
    rank, groups = config["q_lora_rank"], config["o_groups"]
    yield Weight(f"{prefix}.attn_sink", "F32", (heads,))
    yield Weight(f"{prefix}.q_norm.weight", "BF16", (rank,))
    yield Weight(f"{prefix}.kv_norm.weight", "BF16", (head,))
    yield Weight(f"{prefix}.wq_a.weight", FP8, (rank, width))
    yield Weight(f"{prefix}.wq_b.weight", FP8, (heads * head, rank))
    yield Weight(f"{prefix}.wkv.weight", FP8, (head, width))
    yield Weight(f"{prefix}.wo_a.weight", FP8, (groups * config["o_lora_rank"], heads * head // groups))
    yield Weight(f"{prefix}.wo_b.weight", FP8, (width, groups * config["o_lora_rank"]))
    if ratio:
        yield from compressor(f"{prefix}.compressor", width, head, ratio)
    if ratio == INDEXED_RATIO:
        heads, head = config["index_n_heads"], config["index_head_dim"]
        yield Weight(f"{prefix}.indexer.wq_b.weight", FP8, (heads * head, rank))
        yield Weight(f"{prefix}.indexer.weights_proj.weight", "BF16", (heads, width))
        yield from compressor(f"{prefix}.indexer.compressor", width, head, ratio)


def compressor(prefix: str, width: int, head: int, ratio: int) -> Iterator[Weight]:
    channels = 2 * head if ratio == INDEXED_RATIO else head  # These groups overlap.
    yield Weight(f"{prefix}.ape", "F32", (ratio, channels))
    yield Weight(f"{prefix}.wkv.weight", "BF16", (channels, width))
    yield Weight(f"{prefix}.wgate.weight", "BF16", (channels, width))
    yield Weight(f"{prefix}.norm.weight", "BF16", (head,))


def experts(prefix: str, config: Config, is_hashed: bool) -> Iterator[Weight]:
    width, inner, count = config["hidden_size"], config["moe_intermediate_size"], config["n_routed_experts"]
    yield Weight(f"{prefix}.gate.weight", "BF16", (count, width))
    if is_hashed:
        yield Weight(f"{prefix}.gate.tid2eid", "I64", (config["vocab_size"], config["num_experts_per_tok"]))
    else:
        yield Weight(f"{prefix}.gate.bias", "F32", (count,))
    for name, dtype in [("shared_experts", FP8), *((f"experts.{expert}", FP4) for expert in range(count))]:
        for matrix, shape in [("w1", (inner, width)), ("w2", (width, inner)), ("w3", (inner, width))]:
            yield Weight(f"{prefix}.{name}.{matrix}.weight", dtype, shape)
