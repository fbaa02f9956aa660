"""The tiny checkpoints: their configs, how each is written, and the edits that it is tested with.

Most sizes fill no whole vector or tile, so that the kernels' edges are used.
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from checkpoint_files import CONTROL_TOKEN, write_json
from oracle import load_model
from random_checkpoint import new_model, save_model, write_checkpoint
from random_qwen3_5 import write_qwen3_5
from random_v4 import read_dequantised, write_released
from real_configs import GRANITE, QWEN3_5_4B, qwen3_5_layers
from v4_layout import FLASH, with_layers

LONG_TOKENS = 16_384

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

COMMON: dict[str, Any] = {
    "vocab_size": 331,
    "hidden_size": 40,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 0.01,
    "rope_parameters": {"rope_type": "default", "rope_theta": 2000.0},
    "tie_word_embeddings": False,
}

TINY_QWEN3 = COMMON | {
    "model_type": "qwen3",
    "intermediate_size": 70,
    "head_dim": 24,
    "tie_word_embeddings": True,
}

TINY_QWEN3_MOE = COMMON | {
    "model_type": "qwen3_moe",
    "num_hidden_layers": 4,
    "mlp_only_layers": [1],
    "head_dim": 12,
    "intermediate_size": 54,
    "moe_intermediate_size": 24,
    "num_experts": 10,
    "num_experts_per_tok": 3,
    "norm_topk_prob": True,
}

TINY_OLMOE = COMMON | {
    "model_type": "olmoe",
    "intermediate_size": 24,
    "num_experts": 11,
    "num_experts_per_tok": 4,
    "norm_topk_prob": False,
}

TINY_MIXTRAL = COMMON | {
    "model_type": "mixtral",
    "hidden_size": 56,
    "intermediate_size": 24,
    "num_local_experts": 7,
    "num_experts_per_tok": 2,
}

QWEN3_5_MIXERS = COMMON | {
    "head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 12,
    "linear_value_head_dim": 10,
    "rope_parameters": QWEN3_5_4B["rope_parameters"] | {"rope_theta": 2000.0, "mrope_section": [2, 1, 1]},
}

TINY_QWEN3_5 = (
    QWEN3_5_4B
    | QWEN3_5_MIXERS
    | qwen3_5_layers(4, interval=3)
    | {"intermediate_size": 70, "tie_word_embeddings": True}
)

TINY_QWEN3_5_MOE = (
    QWEN3_5_MIXERS
    | qwen3_5_layers(3, interval=2)
    | {
        "model_type": "qwen3_5_moe_text",
        "moe_intermediate_size": 24,
        "shared_expert_intermediate_size": 30,
        "num_experts": 9,
        "num_experts_per_tok": 3,
    }
)

# The ratios are 0, 0, 4, 128, 4. transformers reads no other heavy ratio from `compress_ratios`.
TINY_V4 = with_layers(FLASH, 5) | {
    "vocab_size": 331,
    "hidden_size": 64,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 0.01,
    # So far from convergence that each round, and the epsilon, show.
    "hc_sinkhorn_iters": 3,
    "hc_eps": 0.01,
    # wq_b is [160, 136]: four FP8 blocks, three of them partial.
    "num_attention_heads": 4,
    "head_dim": 40,
    "q_lora_rank": 136,
    "o_groups": 2,
    "o_lora_rank": 22,
    "sliding_window": 10,
    "index_n_heads": 8,
    "index_head_dim": 24,
    "index_topk": 6,
    # Of the eight pairs of channels, 0 and 1 are kept, 2 to 4 blended, and the rest slowed.
    "qk_rope_head_dim": 16,
    "rope_theta": 300,
    "compress_rope_theta": 2000,
    "rope_scaling": FLASH["rope_scaling"]
    | {"factor": 4, "original_max_position_embeddings": 512, "beta_fast": 16},
    "n_routed_experts": 8,
    "num_experts_per_tok": 3,
    "num_hash_layers": 2,
    "moe_intermediate_size": 32,
    "swiglu_limit": 1.25,
}

# It uses what released templates do: whitespace control, Python's methods and transformers' variables.
LLAMA_TEMPLATE = """\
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
# config.json names token 0. These two end some of the specimens' replies.
GENERATION_STOP_TOKENS = [158]
TOKENIZER_STOP_TOKEN = "ò"


def write_llama(folder: Path, seed: int) -> None:
    write_checkpoint(folder, TINY_LLAMA, seed, adds_beginning=True, shard_size="50KB")
    tokenizer_config = {"bos_token": CONTROL_TOKEN, "eos_token": TOKENIZER_STOP_TOKEN}
    for name, text in {
        "chat_template.jinja": LLAMA_TEMPLATE,
        "tokenizer_config.json": json.dumps(tokenizer_config) + "\n",
        "generation_config.json": json.dumps({"eos_token_id": GENERATION_STOP_TOKENS}) + "\n",
    }.items():
        (folder / name).write_text(text)


def write_dequantised_v4(folder: Path, seed: int) -> None:
    """The weights of the released layout, as transformers saves them."""
    config = {
        key: value for key, value in TINY_V4.items() if key not in ("quantization_config", "expert_dtype")
    }
    with tempfile.TemporaryDirectory() as released, tempfile.TemporaryDirectory() as widened:
        write_released(Path(released), TINY_V4, seed)
        save_file(read_dequantised(Path(released), TINY_V4), f"{widened}/model.safetensors")
        write_json(Path(widened, "config.json"), config)
        # A loaded model would be saved under the names that it was loaded from.
        model = new_model(config)
        model.load_state_dict(load_model(widened, "bfloat16", "cpu").state_dict(), assign=True)
        save_model(folder, model)


@dataclass(frozen=True)
class Tiny:
    write: Callable[..., None]  # Takes the folder, and `seed`.
    seed: int = 0  # One with which no reference rests on a near tie.
    ablate: str = ""
    mask: str = ""
    specimens: tuple[str, ...] = ()
    endings: int = 1  # How many different stop tokens must end the specimens' replies.
    same_as: str = ""  # A checkpoint with the same weights, whose references this one shares.

    def cases(self, name: str) -> dict[str, list[str]]:
        """By name, the options that Routescope and the oracle both take."""
        edits = {f"{name}-ablated": ["--ablate", self.ablate], f"{name}-masked": ["--mask", self.mask]}
        return {name: []} | (edits if self.ablate else {})


def saved(config: dict[str, Any], seed: int, experts: str = "") -> Tiny:
    return Tiny(partial(write_checkpoint, config=config), seed, ablate=experts, mask=experts)


def specimens(middle: int, last: int) -> tuple[str, ...]:
    """Of both signs, from no dose to a large one, and pairs across layers and within one."""
    alone = ("L0N3+1", "L0N69-2", f"L{middle}N7+0.5", f"L{last}N0-1", "L0N11+0.03")
    return (*alone, "L0N5+1,L1N9-0.5", "L0N5+1,L0N6+1", "L0N3+0")


# Layers 0 and 1 are routed by a table, where a mask has no meaning.
V4 = Tiny(write_dequantised_v4, seed=51, ablate="L1e2,L3e5,L3e7,L4e0", mask="L2e1,L3e5,L3e7,L4e0")

TINY_MODELS = {
    "granite": saved(TINY_GRANITE, seed=0, experts="L0e2,L1e5,L1e7,L2e11"),
    "llama": Tiny(write_llama, specimens=specimens(1, 1)),
    "qwen3": saved(TINY_QWEN3, seed=0),
    "qwen3-moe": saved(TINY_QWEN3_MOE, seed=3, experts="L0e2,L2e5,L2e7,L3e9"),
    "olmoe": saved(TINY_OLMOE, seed=1, experts="L0e2,L1e5,L1e7,L2e10"),
    "mixtral": saved(TINY_MIXTRAL, seed=0, experts="L0e2,L1e3,L1e5,L2e6"),
    "qwen3.5": Tiny(
        partial(write_qwen3_5, text_config=TINY_QWEN3_5), seed=14, specimens=specimens(2, 3), endings=2
    ),
    "qwen3.5-moe": saved(TINY_QWEN3_5_MOE, seed=0, experts="L0e2,L1e5,L1e7,L2e8"),
    "deepseek-v4": V4,
    "deepseek-v4-released": replace(V4, write=partial(write_released, config=TINY_V4), same_as="deepseek-v4"),
}
