"""Writes checkpoints with Hugging Face's own outputs, for TestEncodersMatchHuggingFace.

    python reference.py                 remakes the two tiny random models beside this file
    python reference.py NAME FOLDER     does the same for a published model
"""

import json
import pathlib
import sys

import torch
import transformers

ROWS: list[list[int]] = [[0, 5, 9, 17, 4, 30, 11, 8, 23, 6, 2], [0, 12, 7, 2]]


def write(model: transformers.PreTrainedModel, folder: pathlib.Path) -> None:
    model.eval().save_pretrained(folder)
    (folder / "tokenizer.json").write_text("{}\n")
    with torch.no_grad():
        states = [model(torch.tensor([row])).last_hidden_state[0] for row in ROWS]
    outputs = {"rows": ROWS, "mean": [s.mean(0).tolist() for s in states], "cls": [s[0].tolist() for s in states]}
    (folder / "outputs.json").write_text(json.dumps(outputs) + "\n")


def tiny(kind: str) -> transformers.PreTrainedModel:
    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=32, hidden_size=16, num_hidden_layers=2, num_attention_heads=2,
        intermediate_size=32, max_position_embeddings=130,
    )
    model = transformers.AutoModel.from_config(config, add_pooling_layer=False)
    with torch.no_grad():  # Biases start at zero, and so could not show a mistake.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return model


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write(transformers.AutoModel.from_pretrained(sys.argv[1]), pathlib.Path(sys.argv[2]))
    else:
        for name in ("bert", "roberta"):
            write(tiny(name), pathlib.Path(__file__).parent / name)
