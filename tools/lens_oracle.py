"""What the lenses and the sensitivity come to in float32 transformers, on one passage."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from oracle import Model, load_model

NUDGE = 0.05  # Of each token's residual norm.
NUDGED_TOKENS = 256
REPEATS = 16


def write_random_lens(path: Path, layers: list[int], width: int) -> dict[int, Tensor]:
    """In the format of fitted Jacobian lenses. The last matrix is saved as a transposed view."""
    generator = torch.Generator().manual_seed(0)
    noise = {layer: torch.randn(width, width, generator=generator) / width**0.5 for layer in layers}
    matrices = {layer: (torch.eye(width) + noise[layer]).half() for layer in layers}
    matrices[layers[-1]] = matrices[layers[-1]].T
    torch.save({"J": matrices, "n_prompts": 1, "source_layers": layers, "d_model": width}, path)
    return matrices


@torch.inference_mode()
def read_lenses(folder: Path, text: str, jacobians: dict[int, Tensor]) -> dict[str, Any]:
    model = load_model(str(folder), "float32", "cpu")
    ids = torch.tensor(PreTrainedTokenizerFast.from_pretrained(folder)(text).input_ids)
    residuals = layer_outputs(model, ids)
    transported = [residuals[layer] @ matrix.float().T for layer, matrix in jacobians.items()]
    return {
        "logit": [predictions(model, residual, ids) for residual in residuals],
        "jacobian": [predictions(model, residual, ids) for residual in [*transported, residuals[-1]]],
        "sensitivity": [sensitivity(model, layer, ids[:NUDGED_TOKENS]) for layer in model.model.layers],
    }


@torch.inference_mode()
def layer_outputs(model: Model, ids: Tensor) -> list[Tensor]:
    """Each is [T, width], or [T, streams, width] in DeepSeek-V4."""
    outputs: list[Tensor] = []
    with ExitStack() as hooks:
        for layer in model.model.layers:
            hooks.enter_context(layer.register_forward_hook(lambda *io: outputs.append(io[2][0])))
        model(ids[None])
    return outputs


def lens_logits(model: Model, residual: Tensor) -> Tensor:
    """Several streams are collapsed as they are after the last layer."""
    if hasattr(model.model, "hc_head"):
        residual = model.model.hc_head(residual[None])[0]
    logits: Tensor = model.lm_head(model.model.norm(residual)) / getattr(model.config, "logits_scaling", 1)
    return logits


@torch.inference_mode()
def lens_nll(model: Model, residual: Tensor, ids: Tensor) -> float:
    return float(torch.nn.functional.cross_entropy(lens_logits(model, residual[:-1]), ids[1:]))


def predictions(model: Model, residual: Tensor, ids: Tensor) -> list[tuple[int, int, float]]:
    """For each token but the last: the likeliest next token, and the true one's rank and loss."""
    logits = lens_logits(model, residual[:-1])
    true = logits.log_softmax(-1).gather(1, ids[1:, None])
    ranks = (logits.log_softmax(-1) > true).sum(-1) + 1
    losses = [round(-value, 4) for value in true[:, 0].tolist()]
    return list(zip(logits.argmax(-1).tolist(), ranks.tolist(), losses, strict=True))


def sensitivity(model: Model, layer: torch.nn.Module, ids: Tensor) -> float:
    """The mean KL divergence of the output after random nudges to one layer's output."""
    plain = model(ids[None]).logits[:, 1:].log_softmax(-1)
    with layer.register_forward_hook(partial(nudge, torch.Generator().manual_seed(0))):
        nudged = model(ids.expand(REPEATS, -1)).logits[:, 1:].log_softmax(-1)
    return float((plain.exp() * (plain - nudged)).sum(-1).mean())


def nudge(generator: torch.Generator, _layer: object, _inputs: object, residual: Tensor) -> Tensor:
    noise = torch.randn(residual.shape, generator=generator)
    noise *= NUDGE * residual.norm(dim=-1, keepdim=True) / noise.norm(dim=-1, keepdim=True)
    noise[:, 0] = 0
    return residual + noise
