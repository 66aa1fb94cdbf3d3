"""Intervals from two frozen pretrained networks. It needs timm and transformers."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
import transformers
from deep_sets import digits
from kinds import LEVEL, figures
from torch import nn
from torch.utils.data import StackDataset, Subset

import canet

ROWS, TESTED, TOKENS = 2_000, 800, 48
READER = "distilbert/distilbert-base-uncased"


class Sight(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network(nn.functional.interpolate(x, 64).expand(-1, 3, -1, -1) * 4 - 2)


class Reading(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = transformers.AutoModel.from_pretrained(READER)

    def forward(self, x: dict[str, torch.Tensor]) -> torch.Tensor:
        mask = x["attention_mask"][..., None]
        return (self.network(**x).last_hidden_state * mask).sum(1) / mask.sum(1)


def texts(path: Path, text: str, target: str) -> StackDataset:
    table = pd.read_csv(path).dropna(subset=[text, target])
    tokens = transformers.AutoTokenizer.from_pretrained(READER)(
        table[text].tolist(), padding=True, truncation=True, max_length=TOKENS, return_tensors="pt"
    )
    x = StackDataset(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"])
    return StackDataset(x, torch.tensor(table[target].to_numpy(float)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="FOLDER", help="see deep_sets.py")
    parser.add_argument("table", type=Path, help="a CSV file with a column of text")
    parser.add_argument("text")
    parser.add_argument("target")
    options = parser.parse_args()
    cases = {
        Sight: digits(options.data).rows,
        Reading: texts(options.table, options.text, options.target),
    }
    for network, rows in cases.items():
        drawn = np.random.default_rng(0).permutation(len(rows))[:ROWS].tolist()
        model = canet.DeepCaNet(backbone=network(), frozen=True, level=LEVEL)
        model.fit(Subset(rows, drawn[TESTED:]))
        y = pd.Series([float(rows[at][1]) for at in drawn[:TESTED]])
        found = figures(model.predict_interval(Subset(rows, drawn[:TESTED])), y, y.std())
        print(network.__name__, len(drawn) - TESTED, found, flush=True)


if __name__ == "__main__":
    main()
