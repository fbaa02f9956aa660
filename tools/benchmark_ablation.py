#!/usr/bin/env python3
"""Time `routescope experiment ablation` beside bf16 transformers running each arm by itself.

The passages need `layout` and `work` labels. Those with digits are left out, since balancing would
spare Routescope some of them. Its time has all of the experiment: the baseline, the positive control,
the statistics and the report. The peer's has only the arms on the corpus. Loading is left out of both.
The last line printed is JSON.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean

from passages import Record, read_records, write_records
from programs import Report, Workload, model_folder, run_routescope, workload_parser

GROUP = "L12e16,L13e6,L14e21,L17e3,L19e8,L23e11"


def main() -> None:
    parser = workload_parser(__doc__)
    parser.add_argument("--group", default=GROUP, help="default: %(default)s")
    parser.add_argument("--controls", type=int, default=20, help="default: %(default)s")
    parser.add_argument("--batch", type=int, default=2, help="of transformers (default: %(default)s)")
    parser.add_argument("--every", type=int, default=1, help="time the peer on every Nth arm, and scale up")
    args = parser.parse_args()
    workload = Workload(model_folder(args.model), [], args.device)
    records = digitless_records(args.passages, args.limit)
    options = ["--group", args.group, "--controls", str(args.controls)]
    print(json.dumps(benchmark_ablation(workload, records, options, args.batch, args.every)))


def digitless_records(passages: Path, limit: int | None) -> list[Record]:
    return [record for record in read_records(passages) if not any(map(str.isnumeric, record["text"]))][
        :limit
    ]


def benchmark_ablation(
    workload: Workload, records: list[Record], options: list[str], batch: int, every: int
) -> Report:
    """On the labelled `records`, in place of the workload's texts."""
    workload = replace(workload, texts=[record["text"] for record in records])
    ours = ablate(workload, records, options)
    arms = ours["arms"]
    print(f"routescope: {len(arms)} arms on {ours['tokens']:,} tokens in {ours['seconds']:.1f} s", flush=True)
    times = []
    for arm in arms[::every]:
        times.append(workload.oracle("--dtype=bfloat16", f"--batch={batch}", *edit_options(arm))["seconds"])
        print(f"transformers: {arm['arm']} in {times[-1]:.1f} s", flush=True)
    theirs = mean(times) * len(arms)
    summary = {"arms": len(arms), "peer_arms_timed": len(times), "tokens": ours["tokens"]}
    seconds = {"seconds": ours["seconds"], "peer_seconds": theirs, "speedup": theirs / ours["seconds"]}
    return summary | seconds | {"peak_bytes": ours["peak_bytes"]}


def ablate(workload: Workload, records: list[Record], options: list[str]) -> Report:
    """In a new lab, where nothing is stored already."""
    with tempfile.TemporaryDirectory() as scratch:
        corpus = write_records(Path(scratch, "passages.jsonl"), records)
        model = ["--model", str(workload.model), "--device", workload.device]
        return run_routescope(Path(scratch, "lab"), ["experiment", "ablation", str(corpus), *model, *options])


def edit_options(arm: Report) -> list[str]:
    if arm["arm"] in ("Baseline", "Sham"):
        return []
    return ["--mask" if arm["arm"] == "Mask" else "--ablate", arm["experts"].replace(" ", ",")]


if __name__ == "__main__":
    main()
