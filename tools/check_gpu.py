#!/usr/bin/env python3
"""On a GPU machine with no network: check parity with transformers, and time both.

tiny        every test checkpoint, plain and edited, against its stored reference
parity      capture, plain and ablated; for Qwen3.5, scan rows and replies too
capture, ablation, scan, generation
            timings beside bf16 transformers: the first two on routed models, the others on Qwen3.5

All but `tiny` use random checkpoints of real width, in a temporary folder (about 17 GB by default),
and the starter passages. transformers gets DeepSeek-V4 dequantised: with all 256 experts a layer takes
26 GB in float32. A job that fails does not stop the others. The exit status says whether all ran and
parity held, whatever the speeds. Needs a build with CUDA, and the packages in requirements.txt.
Without flash-linear-attention, transformers runs Qwen3.5's delta nets on a slower path.

Without a GPU:  check_gpu.py --device cpu --tiny --layers 4 --limit 8 --batches 8
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from safetensors.numpy import load_file

import benchmark_specimens as specimens
from benchmark import benchmark, transformers_peers
from benchmark_ablation import benchmark_ablation, digitless_records
from check_parity import busiest_experts, check_parity, closeness
from passages import FIXTURES, ROOT, STARTER_PASSAGES, read_texts
from programs import Report, Workload
from verdicts import Verdict, announce

CAPTURE_GOAL = 2.0
CASES: dict[str, Report] = json.loads((FIXTURES / "reference/cases.json").read_text())
FAMILIES = list(dict.fromkeys(case["model"] for case in CASES.values()))
JOBS = ["tiny", "parity", "capture", "ablation", "scan", "generation"]


@dataclass(frozen=True)
class Size:
    layers: int  # Enough for every kind of layer.
    experts: int | None = None
    jobs: tuple[str, ...] = ("parity", "capture", "ablation")


SIZES = {
    "granite": Size(24),
    "qwen3-moe": Size(4),
    "qwen3.5": Size(8, jobs=("parity", "scan", "generation")),
    "deepseek-v4": Size(4, experts=32),
}


def main() -> None:
    args = parse_arguments()
    started = time.perf_counter()
    outcomes: dict[str, Verdict] = {}
    plan = {
        family: jobs
        for family in args.families
        if family in SIZES and (jobs := [job for job in SIZES[family].jobs if job in args.jobs])
    }
    with tempfile.TemporaryDirectory() as scratch:
        with ThreadPoolExecutor() as pool:  # Nothing is timed until all of these have ended.
            writers = {family: pool.submit(write, family, Path(scratch, family), args) for family in plan}
            for family in args.families if "tiny" in args.jobs else []:
                attempt(outcomes, f"{family} tiny", partial(check_tiny, family, args.device))
        for family, jobs in plan.items():
            if not writers[family].result():
                outcomes[family] = False, "its checkpoint could not be written"
                continue
            folder = Path(scratch, family)
            workload = Workload(folder, read_texts(STARTER_PASSAGES, args.limit), args.device, str(folder))
            for job in jobs:
                attempt(outcomes, f"{family} {job}", partial(run_job, job, family, workload, args))
    if not outcomes:
        sys.exit("None of these jobs applies to these families.")
    print(f"\n== On {args.device}, in {time.perf_counter() - started:.0f} s")
    sys.exit(not announce((passed, f"{name:28}{text}") for name, (passed, text) in outcomes.items()))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cuda", choices=["cpu", "cuda"], help="default: %(default)s")
    for option, names in [("--families", FAMILIES), ("--jobs", JOBS)]:
        text = f"default: {' '.join(names)}"
        parser.add_argument(option, nargs="+", choices=names, default=names, metavar="NAME", help=text)
    layers = ", ".join(f"{family} {size.layers}" for family, size in SIZES.items())
    parser.add_argument("--layers", type=int, help=f"default: {layers}")
    experts = f"default: all, but {SIZES['deepseek-v4'].experts} in deepseek-v4"
    parser.add_argument("--experts", type=int, help=f"at most this many in a layer ({experts})")
    parser.add_argument("--tiny", action="store_true", help="use the test checkpoints' widths throughout")
    parser.add_argument("--limit", type=int, help="use only the first passages, except in an ablation")
    parser.add_argument("--rounds", type=int, default=1, help="of each timing (default: %(default)s)")
    parser.add_argument(
        "--batches",
        type=int,
        nargs="+",
        default=[24, 48],
        help="of transformers; an ablation uses the first (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def write(family: str, folder: Path, args: argparse.Namespace) -> bool:
    """In its own process, because Linux counts a parent's memory in the peak of its children."""
    command = [sys.executable, str(ROOT / "tools/random_family.py"), family, str(folder)]
    command.append(f"--layers={args.layers or SIZES[family].layers}")
    if experts := args.experts or SIZES[family].experts:
        command.append(f"--experts={experts}")
    return subprocess.run([*command, *["--tiny"] * args.tiny], check=False).returncode == 0


def attempt(outcomes: dict[str, Verdict], name: str, job: Callable[[], Verdict]) -> None:
    print(f"\n== {name}", flush=True)
    started = time.perf_counter()
    try:
        passed, text = job()
    except (SystemExit, Exception) as failure:  # The tools exit with a message when a program fails.
        print(failure if isinstance(failure, SystemExit) else traceback.format_exc(), flush=True)
        passed, text = False, "did not finish; see above"
    outcomes[name] = passed, f"{text} ({time.perf_counter() - started:.0f} s)"


def check_tiny(family: str, device: str) -> Verdict:
    workload = Workload(FIXTURES / family, read_texts(FIXTURES / "passages.jsonl"), device)
    verdicts: list[Verdict] = []
    for name, case in CASES.items():
        if case["model"] == family:
            truth = load_file(FIXTURES / f"reference/{name}.safetensors")
            verdicts += closeness(workload, truth, case["bf16"], name, case["options"])
    misses = [line for passed, line in verdicts if not passed]
    for line in misses:
        print(f"MISS  {line}", flush=True)
    return not misses, f"{len(verdicts) - len(misses)} of {len(verdicts)} figures hold"


def run_job(job: str, family: str, workload: Workload, args: argparse.Namespace) -> Verdict:
    if job == "capture":
        speedup = benchmark(workload, args.rounds, transformers_peers(workload, args.batches))["speedup"]
        verdict = "meets" if speedup >= CAPTURE_GOAL else "is below"
        return True, f"{speedup:.2f}x transformers, which {verdict} the goal of {CAPTURE_GOAL:g}x"
    if job == "ablation":
        return True, f"{time_ablation(workload, args)['speedup']:.2f}x transformers"
    if job != "parity":
        with specimen_pair(workload) as pair:
            return True, f"{specimens.speeds(pair, args.rounds, [job])[f'{job}_speedup']:.2f}x transformers"
    passed = check_parity(workload)
    if "scan" in SIZES[family].jobs:
        with specimen_pair(workload) as pair:
            passed &= specimens.agrees(pair)
    return passed, "holds" if passed else "missed; see above"


@contextmanager
def specimen_pair(workload: Workload) -> Iterator[specimens.Pair]:
    with tempfile.TemporaryDirectory() as scratch:
        yield specimens.Pair(replace(workload, texts=workload.texts[: specimens.PASSAGES]), Path(scratch))


def time_ablation(workload: Workload, args: argparse.Namespace) -> Report:
    """The group spans the second half of the layers, but for those whose experts cannot be masked."""
    config = json.loads((workload.model / "config.json").read_text())
    layers = config["num_hidden_layers"]
    candidates = range(max(layers // 2, config.get("num_hash_layers", 0)), layers)
    if not candidates:
        sys.exit("An ablation needs a layer that is not routed by a table: raise --layers.")
    group = busiest_experts(workload.routescope_capture(), candidates)
    records = digitless_records(STARTER_PASSAGES, limit=None)  # The first passages are all prose.
    # Every arm costs transformers a whole pass, so it is timed on the first alone, which has no edit.
    return benchmark_ablation(workload, records, ["--group", group], args.batches[0], every=sys.maxsize)


if __name__ == "__main__":
    main()
