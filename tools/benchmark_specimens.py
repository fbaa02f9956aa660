#!/usr/bin/env python3
"""Check specimens against float32 transformers, and then time them beside bf16 transformers.

The passages are the reference text. In `exact`, every measure must be within 0.1%, with the same lens
and the same greedy replies. The timings take turns, leave loading and calibration out, and are medians.
Routescope also generates the unsteered reply. The last line printed is JSON.
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from passages import write_texts
from programs import Report, Workload, run_routescope, run_tool, workload_from, workload_parser

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Describe a walk along a river, in as much detail as you can."
MEASURES = ("kl", "agreement", "delta_nll", "entropy")
TOLERANCE = 0.001
PASSAGES = 2


def main() -> None:
    parser = workload_parser(__doc__)
    parser.set_defaults(model=MODEL, limit=PASSAGES)
    parser.add_argument("--rounds", type=int, default=3, help="0 only checks (default: %(default)s)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pair = Pair(workload_from(args), Path(scratch))
        if not agrees(pair):
            sys.exit("Routescope missed a check; see above.")
        if args.rounds:
            print(json.dumps(speeds(pair, args.rounds)))


class Pair:
    """Both programs on one model and one reference."""

    def __init__(self, workload: Workload, scratch: Path) -> None:
        self.workload, self.scratch = workload, scratch
        self.passages = str(write_texts(scratch / "reference.jsonl", workload.texts))
        config = json.loads((workload.model / "config.json").read_text())
        config = config.get("text_config", config)
        self.layers: int = config["num_hidden_layers"]
        self.neurons: int = config["intermediate_size"]

    def spread(self, count: int, dose: float) -> list[str]:
        """Evenly over the layers, with alternating signs."""
        layers = [(2 * index + 1) * self.layers // (2 * count) for index in range(count)]
        return [
            f"L{layer}N{(97 * i + 5) % self.neurons}{dose * (-1) ** i:+g}" for i, layer in enumerate(layers)
        ]

    def ours(self, precision: str, *arguments: str) -> Report:
        model = ["--model", self.workload.name, "--device", self.workload.device, "--precision", precision]
        return run_routescope(self.scratch / precision, ["specimens", *arguments, *model])

    def theirs(self, dtype: str, job: str, *arguments: str) -> Report:
        inputs = [str(self.workload.model), self.passages]
        options = ["--dtype", dtype, "--device", self.workload.device]
        return run_tool("specimen_oracle.py", [job, *inputs, *arguments, *options])


def agrees(pair: Pair) -> bool:
    names = [*pair.spread(2, 1), *pair.spread(3, 0.25), ",".join(pair.spread(2, 0.2))]
    ours = pair.ours("exact", "scan", *names, "--reference", pair.passages)["rows"]
    theirs = pair.theirs("float32", "steer", *names)["rows"]
    error = max(
        abs(ours[name][key] / theirs[name][key] - 1)
        for name in names
        for key in MEASURES
        if theirs[name][key]
    )
    lenses = sum(ours[name]["lens"] == theirs[name]["lens"] for name in names)
    replies = pair.ours("exact", "ask", PROMPT, *names)["replies"]
    wanted = pair.theirs("float32", "generate", *names, "--prompt", PROMPT)["replies"]
    same = sum(replies[name] == wanted[name] for name in names)
    print(f"Worst relative error {error:.1e}; {lenses} lenses and {same} replies of {len(names)} are equal.")
    return bool(error <= TOLERANCE and lenses == same == len(names))


def speeds(pair: Pair, rounds: int, jobs: Sequence[str] = ("scan", "generation")) -> Report:
    scanned, asked = pair.spread(pair.layers, 1), pair.spread(32, 0.25)
    runs: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        scan = pair.ours("fast", "scan", *scanned, "--reference", pair.passages)  # It also calibrates `ask`.
        if "scan" in jobs:
            runs["scan"].append(scan["specimens_per_s"])
            runs["peer_scan"].append(pair.theirs("bfloat16", "steer", *scanned)["specimens_per_s"])
        if "generation" in jobs:
            ours = pair.ours("fast", "ask", PROMPT, *asked)
            theirs = pair.theirs("bfloat16", "generate", *asked, "--prompt", PROMPT)
            runs["generation"].append(ours["tokens"] / ours["seconds"])
            runs["peer_generation"].append(theirs["tokens"] / theirs["seconds"])
        print({name: round(values[-1], 2) for name, values in runs.items()}, flush=True)
    medians = {name: median(values) for name, values in runs.items()}
    return medians | {f"{job}_speedup": medians[job] / medians[f"peer_{job}"] for job in jobs}


if __name__ == "__main__":
    main()
