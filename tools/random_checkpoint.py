"""Seeded random checkpoints, as transformers saves them."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM

from checkpoint_files import write_tokenizer
from oracle import Model

# The standard deviation of a matrix's outputs, for inputs of unit size; 1 if it is not named here.
# At transformers' own scale, attention and routing are nearly uniform, and faults in them hide.
GAINS = {
    "q_proj": 2.0,
    "k_proj": 2.0,
    "router": 1.5,
    "mlp.gate.": 1.5,
    "down_proj": 3.0,
    "embed_tokens": 2.0,
    "lm_head": 2.0,
}


def write_checkpoint(
    folder: Path, config: dict[str, Any], seed: int = 0, adds_beginning: bool = False, shard_size: str = "5GB"
) -> None:
    """bf16 weights as transformers saves them, and a tokenizer."""
    save_model(folder, random_model(config, seed), adds_beginning, shard_size)


def save_model(folder: Path, model: Model, adds_beginning: bool = False, shard_size: str = "5GB") -> None:
    model.save_pretrained(folder, max_shard_size=shard_size)
    (folder / "generation_config.json").unlink()
    write_tokenizer(folder, model.config.vocab_size, adds_beginning)


def new_model(config: dict[str, Any]) -> Model:
    """Its values are not set: it is for filling and saving, not for running."""
    configuration = AutoConfig.for_model(**deepcopy(config), bos_token_id=0, eos_token_id=0)
    model_class: Any = AutoModelForCausalLM
    with torch.device("meta"):
        model = model_class.from_config(configuration, dtype=torch.bfloat16)
    model.to_empty(device="cpu").tie_weights()
    return model


def random_model(config: dict[str, Any], seed: int, in_f32: tuple[str, ...] = ()) -> Model:
    """In bf16, but for the parameters whose names end as one of `in_f32`."""
    model, generator = new_model(config), torch.Generator().manual_seed(seed)
    for name, weight in sorted(model.named_parameters()):
        values = shaped(torch.randn(weight.shape, generator=generator), name, config["model_type"])
        weight.data = values if name.endswith(in_f32) else values.bfloat16()
    return model


def shaped(noise: Tensor, name: str, model_type: str) -> Tensor:
    """A parameter's values, from standard normal ones."""
    if "norm" in name:
        is_zero_centred = model_type.startswith("qwen3_5") and "linear_attn" not in name
        return 0.25 * noise if is_zero_centred else 1 + 0.25 * noise
    if name.endswith(("A_log", "dt_bias")):
        return noise - 1.25  # A delta net's heads then remember from a few tokens to about a hundred.
    gain = next((gain for part, gain in GAINS.items() if part in name), 1.0)
    return noise * gain / float(noise.shape[-1] ** 0.5)
