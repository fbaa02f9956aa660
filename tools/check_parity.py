#!/usr/bin/env python3
"""Check Routescope against float32 transformers, and exit with an error on any miss.

exact: at least 99.99% the same experts, and every error figure under 0.001.
fast:  at least as close as bf16 transformers, run here on the same passages, on every figure.
Both are checked again with experts knocked out. On a CPU, a passage's result must also be
bit-identical alone or batched, and on one thread or two.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from compare import Capture, Figures, compare, joined
from programs import Workload, workload_from, workload_parser
from verdicts import Verdict, announce

EXACT_SAME_EXPERTS = 0.9999
EXACT_ERROR = 0.001
# One changed choice moves the rest of its token's figures. Among fewer tokens such events are
# too few for their rates to be compared, so the check refuses to judge.
LEAST_TOKENS = 400


def main() -> None:
    parser = workload_parser(__doc__)
    parser.add_argument("--ablate", metavar="L20e3,L9e22", help="default: the busiest expert of three layers")
    args = parser.parse_args()
    if not check_parity(workload_from(args), args.ablate):
        sys.exit(1)


def check_parity(workload: Workload, ablate: str | None = None) -> bool:
    return announce(verdicts(workload, ablate))


def verdicts(workload: Workload, ablate: str | None) -> Iterator[Verdict]:
    truth = workload.oracle_capture()
    tokens = len(joined(truth, "tokens"))
    if tokens < LEAST_TOKENS:
        sys.exit(f"The passages have {tokens} tokens, and a sound comparison needs {LEAST_TOKENS}.")
    print(f"{len(workload.texts)} passages, {tokens:,} tokens", flush=True)
    yield from closeness(workload, truth, bf16_figures(workload, truth, []), "plain", [])

    if ablate or "0.experts" in truth:
        options = ["--ablate", ablate or busiest_experts(truth)]
        ablated = workload.oracle_capture(*options)
        # Otherwise an engine that ignored the edit would pass.
        effect = compare(truth, ablated)["nll_mean_absolute_error"]
        yield effect > EXACT_ERROR, f"knocking out {options[1]} moves the oracle's NLL by {effect:.3g}"
        yield from closeness(workload, ablated, bf16_figures(workload, ablated, options), "ablated", options)

    if workload.device == "cpu":
        for precision in ("exact", "fast"):
            yield from reproducibility(workload, precision)


def bf16_figures(workload: Workload, truth: Capture, options: list[str]) -> Figures:
    return compare(truth, workload.oracle_capture("--dtype=bfloat16", *options))


def closeness(
    workload: Workload, truth: Capture, bf16: Figures, label: str, options: list[str]
) -> Iterator[Verdict]:
    def figures_at(precision: str) -> Figures:
        return compare(truth, workload.routescope_capture("--precision", precision, *options))

    for name, value in figures_at("exact").items():
        if name == "same_experts":
            yield value >= EXACT_SAME_EXPERTS, row(f"{label} exact", name, value, f">= {EXACT_SAME_EXPERTS}")
        elif name.endswith("error"):
            yield value < EXACT_ERROR, row(f"{label} exact", name, value, f"< {EXACT_ERROR}")

    for name, value in figures_at("fast").items():
        is_close = value <= bf16[name] if name.endswith("error") else value >= bf16[name]
        yield is_close, row(f"{label} fast", name, value, f"bf16 transformers: {bf16[name]:.6f}")


def row(label: str, name: str, value: float, bound: str) -> str:
    return f"{label:14} {name:28}{value:.6f}  ({bound})"


def busiest_experts(truth: Capture, among: Sequence[int] = ()) -> str:
    """Of an early, a middle and a late layer `among` those given, in a model whose layers are all routed."""
    experts = joined(truth, "experts")
    among = among or range(len(experts))
    layers = sorted({among[len(among) * sixths // 6] for sixths in (1, 3, 5)})
    return ",".join(f"L{layer}e{np.bincount(experts[layer].ravel()).argmax()}" for layer in layers)


def reproducibility(workload: Workload, precision: str) -> Iterator[Verdict]:
    def capture(texts: list[str], threads: int) -> Capture:
        return replace(workload, texts=texts).routescope_capture("--precision", precision, threads=threads)

    batched = capture(workload.texts, threads=2)
    one_thread = capture(workload.texts, threads=1)
    same = all(batched[key].tobytes() == one_thread[key].tobytes() for key in batched)
    yield same, f"{precision} is bit-identical on one thread and on two"

    # The last passage, which starts in the middle of a batch's tiles.
    alone, last = capture(workload.texts[-1:], threads=2), len(workload.texts) - 1
    same = all(alone[key].tobytes() == batched[key.replace("0", str(last), 1)].tobytes() for key in alone)
    yield same, f"{precision} is bit-identical alone and in a batch of {len(workload.texts)}"


if __name__ == "__main__":
    main()
