"""The files beside a random checkpoint's weights."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from passages import STARTER_PASSAGES, read_texts

CONTROL_TOKEN = "<|end_of_text|>"


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n")


def read_header(path: Path) -> dict[str, Any]:
    """A safetensors file's entries, by tensor name."""
    with path.open("rb") as file:
        header: dict[str, Any] = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    header.pop("__metadata__", None)
    return header


def write_index(folder: Path, files: list[str]) -> None:
    headers = {file: read_header(folder / file) for file in files}
    size = sum(max(entry["data_offsets"][1] for entry in header.values()) for header in headers.values())
    places = {name: file for file, header in headers.items() for name in header}
    write_json(
        folder / "model.safetensors.index.json", {"metadata": {"total_size": size}, "weight_map": places}
    )


def write_tokenizer(
    folder: Path,
    vocabulary: int,
    adds_beginning: bool = False,
    control: Sequence[str] = (CONTROL_TOKEN,),
    added: Sequence[str] = (),
) -> None:
    """Byte-level BPE over the starter passages, with a token for each digit.

    The control tokens take the first ids. The added ones, which are not special, take the last.
    """
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary - len(added),
        special_tokens=list(control),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(read_texts(STARTER_PASSAGES), trainer)
    # The passages give only a few thousand tokens. Without the rest, most replies would decode to nothing.
    trained = json.loads(tokenizer.to_str())
    spare = range(tokenizer.get_vocab_size(), vocabulary - len(added))
    trained["model"]["vocab"] |= {f"<{token}>": token for token in spare}
    tokenizer = Tokenizer.from_str(json.dumps(trained))
    tokenizer.add_tokens(list(added))
    if adds_beginning:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{control[0]} $A", special_tokens=[(control[0], 0)]
        )
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
