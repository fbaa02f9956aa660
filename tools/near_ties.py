"""Refuses a reference whose discrete choices another order of float32 sums could change."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from oracle import Model, routed_blocks
from routers import Router, Routing, is_hashed, margins, router_of

LEAST_ROUTER_MARGIN = 2e-5
LEAST_INDEXER_GAP = 3e-5  # As a share of the root mean square of a query's scores.
LEAST_LOGIT_GAP = 5e-4


class UnsoundError(Exception):
    """These weights or inputs make a poor reference."""


def require(what: str, gaps: Tensor, least: float) -> None:
    if not (gaps >= least).all():
        raise UnsoundError(f"{what} is {gaps.min():.1e}")


@contextmanager
def refusing_near_ties(model: Model, masked: dict[int, list[int]]) -> Iterator[None]:
    """In the routers and indexers, during passes over one whole sequence."""
    with ExitStack() as hooks:
        for layer, block in routed_blocks(model).items():
            if not is_hashed(router := router_of(block)):
                hooks.enter_context(
                    router.register_forward_hook(partial(check_router, masked.get(layer, [])))
                )
        for name, module in model.named_modules():
            if name.endswith(".indexer"):
                hooks.enter_context(module.scorer.register_forward_hook(partial(check_indexer, module)))
        yield


def check_router(masked: list[int], router: Router, _inputs: object, routing: Routing) -> None:
    require("a router's margin", margins(router, routing, masked), LEAST_ROUTER_MARGIN)


def check_indexer(indexer: Any, _scorer: object, _inputs: object, scores: Tensor) -> None:
    """`scores` is [1, tokens, groups]. Its ReLU can make several of them exactly 0."""
    _, tokens, groups = scores.shape
    visible = torch.arange(groups) < torch.arange(1, tokens + 1)[:, None] // indexer.compress_rate
    drops = visible.sum(-1) > indexer.index_topk
    if drops.any():
        scores, visible = scores[0, drops], visible[drops]
        top = scores.masked_fill(~visible, -torch.inf).topk(indexer.index_topk + 1).values
        size = ((scores * visible).square().sum(-1) / visible.sum(-1)).sqrt()
        require("an indexer's gap", (top[:, -2] - top[:, -1]) / size, LEAST_INDEXER_GAP)


@torch.inference_mode()
def check_reply(model: Model, prompt: list[int], reply: list[int]) -> int:
    """A pass without the cache must clearly choose the same tokens. Returns the one it chooses next."""
    with refusing_near_ties(model, {}):
        top = model(torch.tensor([prompt + reply]), use_cache=False).logits[0, len(prompt) - 1 :].topk(2)
    require("the gap between the top two logits", top.values[:, 0] - top.values[:, 1], LEAST_LOGIT_GAP)
    *chosen, following = top.indices[:, 0].tolist()
    if chosen != reply:
        raise RuntimeError("transformers gives other tokens with its cache than without.")
    return int(following)
