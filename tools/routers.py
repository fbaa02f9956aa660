"""The families' routing rules, on transformers' router modules, so that experts can be masked."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Router = Any  # The families share no typed interface.
Routing = tuple[Tensor, Tensor, Tensor]  # Logits [tokens, experts], then gates and experts [tokens, k].


def router_of(block: Any) -> Router:
    return block.router if hasattr(block, "router") else block.gate


def is_hashed(router: Router) -> bool:
    return hasattr(router, "tid2eid")


def is_biased(router: Router) -> bool:
    return hasattr(router, "e_score_correction_bias")


def selection_scores(router: Router, logits: Tensor, masked: list[int]) -> Tensor:
    """What the top k are chosen by."""
    scores = router.score_fn(logits) + router.e_score_correction_bias if is_biased(router) else logits.clone()
    scores[:, masked] = -torch.inf
    return torch.as_tensor(scores)


def gates_of(router: Router, logits: Tensor, experts: Tensor) -> Tensor:
    if is_biased(router):
        scores = router.score_fn(logits).gather(1, experts)
        return torch.as_tensor(scores / scores.sum(-1, keepdim=True) * router.routed_scaling_factor)
    if getattr(router, "norm_topk_prob", True):
        return logits.gather(1, experts).float().softmax(-1)
    return logits.float().softmax(-1).gather(1, experts)


def route_around(
    router: Router, forward: Callable[[Tensor], Routing], masked: list[int], hidden: Tensor
) -> Routing:
    """A mask changes only the choice: a softmax over all experts still counts the masked ones."""
    logits, gates, _ = forward(hidden)
    experts = selection_scores(router, logits, masked).topk(router.top_k).indices
    return logits, gates_of(router, logits, experts).to(gates.dtype), experts


def margins(router: Router, routing: Routing, masked: list[int]) -> Tensor:
    """The weakest chosen score minus the best one not chosen; 0 with no candidate left, or with a table."""
    logits, _, experts = routing
    if is_hashed(router):
        return torch.zeros(len(logits), device=logits.device)
    scores = selection_scores(router, logits, masked).float()
    best_other = scores.scatter(1, experts, -torch.inf).amax(-1)
    return (scores.gather(1, experts).amin(-1) - best_other).nan_to_num(posinf=0)


def check_rule(router: Router, hidden: Tensor) -> None:
    """With nothing masked, the rule here must give what the router itself does."""

    def by_expert(routing: Routing) -> Tensor:
        logits, gates, experts = routing
        return torch.zeros_like(logits).scatter(1, experts, gates)

    ours = route_around(router, router.forward, [], hidden)
    torch.testing.assert_close(by_expert(ours), by_expert(router.forward(hidden)), rtol=1e-5, atol=0)
