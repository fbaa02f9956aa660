"""A random dense Qwen3.5 in the released layout of the 4B, with a chat template."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from checkpoint_files import write_index, write_json, write_tokenizer
from random_checkpoint import random_model

END_OF_TEXT, TURN_START, TURN_END = "<|endoftext|>", "<|im_start|>", "<|im_end|>"  # Ids 0, 1 and 2.
STORED_IN_F32 = ("A_log", "linear_attn.norm.weight")

CHAT_TEMPLATE = """\
{% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ turn.content | trim }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
<think>
{% if enable_thinking is defined and not enable_thinking %}

</think>

{% endif %}
{% endif %}
"""


def write_qwen3_5(folder: Path, text_config: dict[str, Any], seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    width = text_config["hidden_size"]
    # Named parameters leave the tied head out. The last four stand for parts that a loader must skip.
    tensors = {
        name.replace("model.", "model.language_model.", 1): weight.data
        for name, weight in random_model(text_config, seed, STORED_IN_F32).named_parameters()
    } | {
        name: torch.ones(shape, dtype=torch.bfloat16)
        for name, shape in [
            ("model.visual.patch_embed.proj.weight", (8, 3, 2, 2, 2)),
            ("model.visual.blocks.0.norm1.weight", (8,)),
            ("mtp.norm.weight", (width,)),
            ("mtp.layers.0.input_layernorm.weight", (width,)),
        ]
    }
    files = [f"model.safetensors-0000{number}-of-00002.safetensors" for number in (1, 2)]
    for first, file in enumerate(files):
        save_file(
            {name: tensors[name] for name in sorted(tensors)[first::2]}, folder / file, {"format": "pt"}
        )
    write_index(folder, files)

    vision = {"depth": 1, "hidden_size": 8, "num_heads": 2, "patch_size": 2, "out_hidden_size": width}
    config = {
        "architectures": ["Qwen3_5ForConditionalGeneration"],
        "model_type": "qwen3_5",
        "text_config": text_config | {"dtype": "bfloat16", "eos_token_id": 0},
        "tie_word_embeddings": text_config["tie_word_embeddings"],
        "vision_config": vision | {"model_type": "qwen3_5"},
    }
    write_json(folder / "config.json", config)
    control = [END_OF_TEXT, TURN_START, TURN_END]
    write_tokenizer(folder, text_config["vocab_size"], control=control, added=["<think>", "</think>"])
    named_tokens = {"bos_token": None, "eos_token": TURN_END, "pad_token": END_OF_TEXT}
    write_json(folder / "tokenizer_config.json", named_tokens)
    (folder / "chat_template.jinja").write_text(CHAT_TEMPLATE)
