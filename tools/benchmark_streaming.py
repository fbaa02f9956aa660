#!/usr/bin/env python3
"""Time `routescope capture` under a memory limit, beside the same model held in memory.

A resident run's time leaves loading out, and a streamed run's includes all its reading. Cold runs first
drop the checkpoint from the page cache, which needs Linux. The exit status says whether every streamed
run kept to the limit and gave the same bits as the others. The last line printed is JSON.
"""

import hashlib
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from programs import Report, Workload, workload_from, workload_parser


def main() -> None:
    parser = workload_parser(__doc__)
    parser.add_argument("--gigabytes", type=float, default=1, help="the limit (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    kinds = ["resident", "warm", "cold"]
    parser.add_argument("--runs", nargs="+", choices=kinds, default=kinds, help="default: all")
    args = parser.parse_args()
    workload, limit = workload_from(args), int(args.gigabytes * 1e9)

    reports: dict[str, list[Report]] = {kind: [] for kind in args.runs}
    for number in range(1, args.rounds + 1):
        for kind, runs in reports.items():
            if kind == "cold":
                drop_from_cache(workload.model)
            runs.append(capture(workload, [] if kind == "resident" else [f"--memory={limit}"]))
            speed, peak = runs[-1]["tokens_per_s"], runs[-1]["peak_bytes"] / 1e9
            print(f"round {number}: {kind:10}{speed:8,.0f} tokens/s{peak:8.2f} GB", flush=True)

    speeds = {kind: median(run["tokens_per_s"] for run in runs) for kind, runs in reports.items()}
    peaks = {kind: max(run["peak_bytes"] for run in runs) for kind, runs in reports.items()}
    is_same = len({run["digest"] for runs in reports.values() for run in runs}) == 1
    is_within = all(peak <= limit for kind, peak in peaks.items() if kind != "resident")
    print(json.dumps({"tokens_per_s": speeds, "peak_bytes": peaks, "same": is_same, "within": is_within}))
    sys.exit(not (is_same and is_within))


def capture(workload: Workload, options: list[str]) -> Report:
    with tempfile.TemporaryDirectory() as scratch:
        export = Path(scratch, "out")
        report = workload.routescope(*options, "--export", str(export))
        with export.open("rb") as file:
            return report | {"digest": hashlib.file_digest(file, "sha256").hexdigest()}


def drop_from_cache(folder: Path) -> None:
    for path in folder.glob("*.safetensors"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


if __name__ == "__main__":
    main()
