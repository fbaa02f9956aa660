#!/usr/bin/env python3
"""Time `routescope capture` beside bf16 transformers, which records the same routing, and llama.cpp.

The programs take turns, so that a machine's drift affects both. Times leave model loading out.
The baseline is the peer with the best median. The last line printed is JSON.
"""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from programs import Report, Workload, run, workload_from, workload_parser

OURS = "routescope"

Programs = dict[str, Callable[[], Report]]


def main() -> None:
    parser = workload_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 2, 4, 8], help="default: %(default)s")
    parser.add_argument("--dtype", default="bfloat16", help="of transformers (default: %(default)s)")
    parser.add_argument(
        "--gguf", type=Path, help="the same model for llama.cpp; llama-bench must be on the path"
    )
    args = parser.parse_args()
    workload = workload_from(args)
    peers = transformers_peers(workload, args.batches, args.dtype)
    if args.gguf:
        peers["llama.cpp"] = partial(llama_bench, args.gguf)
    print(json.dumps(benchmark(workload, args.rounds, peers)))


def transformers_peers(workload: Workload, batches: Sequence[int], dtype: str = "bfloat16") -> Programs:
    return {
        f"transformers, batch {size}": partial(workload.oracle, f"--dtype={dtype}", f"--batch={size}")
        for size in batches
    }


def llama_bench(gguf: Path) -> Report:
    """One prompt of 512 tokens on every core. It records nothing, and has logits for the last token only."""
    options = ["-p", "512", "-n", "0", "-r", "3", "-t", str(os.cpu_count()), "-o", "jsonl"]
    report = run(["llama-bench", "-m", str(gguf), *options])
    return report | {"tokens_per_s": report["avg_ts"]}


def benchmark(workload: Workload, rounds: int, peers: Programs) -> Report:
    programs: Programs = {OURS: workload.routescope, **peers}
    reports: dict[str, list[Report]] = {name: [] for name in programs}
    for number in range(1, rounds + 1):
        for name, program in programs.items():
            reports[name].append(program())
            print(f"round {number}: {name:24}{reports[name][-1]['tokens_per_s']:10,.0f} tokens/s", flush=True)
    return summarise(reports, sum(file.stat().st_size for file in workload.model.glob("*.safetensors")))


def summarise(reports: dict[str, list[Report]], checkpoint_bytes: int) -> Report:
    speeds = {name: [report["tokens_per_s"] for report in runs] for name, runs in reports.items()}
    medians = {name: median(values) for name, values in speeds.items()}
    peaks = {name: max(report["peak_bytes"] for report in runs) for name, runs in reports.items()}
    print(f"\n{'tokens/s':24}{'median':>10}{'least':>10}{'most':>10}{'peak RSS':>12}")
    for name, values in speeds.items():
        figures = "".join(f"{value:10,.0f}" for value in (medians[name], min(values), max(values)))
        print(f"{name:24}{figures}{peaks[name] / 1e9:9.2f} GB")

    baseline = max((name for name in reports if name != OURS), key=lambda name: medians[name])
    first = reports[OURS][0]
    speedup, memory = medians[OURS] / medians[baseline], peaks[OURS] / checkpoint_bytes
    kernels = first["manifest"]["device"]
    print(f"\nOn {first['tokens']:,} tokens, Routescope ({kernels}) runs at {speedup:.2f}x {baseline}.")
    print(f"Its peak resident memory is {memory:.2f}x the checkpoint's {checkpoint_bytes / 1e9:.2f} GB.")
    summary = {"tokens": first["tokens"], "kernels": kernels, "tokens_per_s": medians, "baseline": baseline}
    return summary | {"speedup": speedup, "peak_memory_per_checkpoint": memory}


if __name__ == "__main__":
    main()
