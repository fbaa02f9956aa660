#!/usr/bin/env python3
"""Check v4_layout.py against what is known of the DeepSeek-V4-Flash-0731 release.

CONFIGS/DeepSeek-V4-Flash-0731 must hold the release's config.json, header-totals.json (bytes and
tensors by kind), and pruned-160-headers/ (some shards' headers, from a copy that keeps 160 experts).
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from v4_layout import FLASH, Config, Entry, shards
from verdicts import Verdict, announce

PRUNED_EXPERTS = 160
# The kinds in header-totals.json. A tensor is of the first that its name matches.
KINDS = {
    "main_routed_expert": r"\.experts\.",
    "shared_expert": r"\.shared_experts\.",
    "attention_compressor_indexer": r"\.attn\.(?!q_norm|kv_norm)",
    "mhc": r"hc_",
    "embedding_and_head": r"^(embed|head)\.",
    "other_resident": r"",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("configs", type=Path, metavar="CONFIGS")
    folder = parser.parse_args().configs / "DeepSeek-V4-Flash-0731"
    try:
        passed = announce(verdicts(folder))
    except OSError as error:
        sys.exit(f"Cannot read the release's files: {error}")
    sys.exit(not passed)


def verdicts(folder: Path) -> Iterator[Verdict]:
    config = json.loads((folder / "config.json").read_text())
    differing = [key for key, value in FLASH.items() if config.get(key) != value]
    yield not differing, f"{len(FLASH)} config values; differing: {differing}"

    pruned = stored(config | {"n_routed_experts": PRUNED_EXPERTS})
    for path in sorted((folder / "pruned-160-headers").iterdir()):
        header = json.loads(path.read_text())
        real = {Entry(name, entry["dtype"], tuple(entry["shape"])) for name, entry in header.items()}
        number = int(path.name.split("-")[1])
        differing = sorted({entry.name for entry in real ^ set(pruned[number - 1])})
        yield not differing, f"shard {number}: {len(real)} names, dtypes and shapes; differing: {differing}"

    sizes: defaultdict[str, list[int]] = defaultdict(list)
    for entry in (entry for shard in stored(config) for entry in shard):
        kind = next(kind for kind, pattern in KINDS.items() if re.search(pattern, entry.name))
        sizes[kind].append(entry.size)
    totals = json.loads((folder / "header-totals.json").read_text())["buckets"]
    for kind in KINDS:
        ours, theirs = (len(sizes[kind]), sum(sizes[kind])), (totals[kind]["tensors"], totals[kind]["bytes"])
        yield ours == theirs, f"{kind}: tensors and bytes are {ours}, and {theirs} in the release"


def stored(config: Config) -> list[list[Entry]]:
    return [[entry for weight in shard for entry in weight.entries()] for shard in shards(config)]


if __name__ == "__main__":
    main()
