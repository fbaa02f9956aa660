"""Routescope and the oracle as processes, each on the same model, passages and device."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from compare import Capture
from passages import ROOT, STARTER_PASSAGES, read_texts, write_texts

BINARY = ROOT / "target/release/routescope"
DEFAULT_MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"

Report = dict[str, Any]  # A program's last line of JSON, and its "peak_bytes" of resident memory.


@dataclass(frozen=True)
class Workload:
    model: Path
    texts: list[str]
    device: str = "cpu"
    name: str = ""  # As it was asked for, so that Routescope can fetch more of a hub model's files.

    def routescope(self, *options: str, threads: int | None = None) -> Report:
        return capture_anew(str(self.model), self.texts, ["--device", self.device, *options], threads)

    def oracle(self, *options: str) -> Report:
        with tempfile.TemporaryDirectory() as scratch:
            passages = write_texts(Path(scratch, "passages.jsonl"), self.texts)
            return run_tool("oracle.py", [str(self.model), str(passages), "--device", self.device, *options])

    def routescope_capture(self, *options: str, threads: int | None = None) -> Capture:
        with tempfile.TemporaryDirectory() as scratch:
            self.routescope(*options, "--export", f"{scratch}/out", threads=threads)
            return load_file(f"{scratch}/out")

    def oracle_capture(self, *options: str) -> Capture:
        with tempfile.TemporaryDirectory() as scratch:
            self.oracle(*options, "--out", f"{scratch}/out")
            return load_file(f"{scratch}/out")


def workload_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "passages",
        nargs="?",
        type=Path,
        default=STARTER_PASSAGES,
        help="JSON Lines (default: starter passages)",
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a hub id or a folder (default: %(default)s)")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--limit", type=int, help="use only the first passages")
    return parser


def workload_from(args: argparse.Namespace) -> Workload:
    texts = read_texts(args.passages, args.limit)
    return Workload(model_folder(args.model), texts, args.device, args.model)


def model_folder(model: str) -> Path:
    """Routescope downloads a hub model, so that both programs read the files of one commit."""
    if Path(model).is_dir():
        return Path(model)
    commit = capture_anew(model, ["Hello."], [], quiet=False)["manifest"]["revision"]
    config = hf_hub_download(model.partition("@")[0], "config.json", revision=commit, local_files_only=True)
    return Path(config).parent


def capture_anew(
    model: str, texts: list[str], options: list[str], threads: int | None = None, quiet: bool = True
) -> Report:
    """Into a new lab, where nothing is stored already."""
    with tempfile.TemporaryDirectory() as scratch:
        passages = write_texts(Path(scratch, "passages.jsonl"), texts)
        arguments = ["capture", str(passages), "--model", model, *options]
        return run_routescope(Path(scratch, "lab"), arguments, threads, quiet)


def run_routescope(lab: Path, arguments: list[str], threads: int | None = None, quiet: bool = True) -> Report:
    if not BINARY.exists():
        sys.exit("Build Routescope first, with `./run --version`.")
    variables = {"RAYON_NUM_THREADS": str(threads)} if threads else {}
    return run([str(BINARY), *arguments, "--json", "--lab", str(lab)], variables, quiet)


def run_tool(script: str, arguments: list[str]) -> Report:
    """Another script of this folder."""
    command = [sys.executable, str(ROOT / "tools" / script), *arguments]
    return run(command, {"HF_HUB_DISABLE_PROGRESS_BARS": "1"})


def run(command: list[str], variables: dict[str, str] | None = None, quiet: bool = True) -> Report:
    """A quiet program's standard error is shown only if it fails."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, stdout=out, stderr=log if quiet else None, env=os.environ | (variables or {})
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if process.returncode != 0:
            sys.exit(f"{log.read()}`{' '.join(command)}` ended with status {process.returncode}.")
        report: Report = json.loads(out.readlines()[-1])
    return report | {"peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)}
