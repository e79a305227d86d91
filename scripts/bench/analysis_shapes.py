#!/usr/bin/env python3
"""Writes matrices of the shapes on which an analysis can go quadratic, for bench_analysis to time at several orders."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse


def shapes(n: int) -> dict[str, list[tuple[Any, Any]]]:
    """The rows and columns of each shape's entries. Their values are random over six decades."""
    random = np.random.default_rng(1)
    every, first = np.arange(n), np.zeros(n, dtype=int)
    diagonal = [(every, every)]
    path = [(every[1:], every[:-1]), (every[:-1], every[1:])]
    hubs = random.integers(0, int(n**0.5), n)
    near = [(every, np.clip(every + random.integers(-50, 51, n), 0, n - 1)) for _ in range(3)]
    shuffled = random.permutation(n)
    return {
        "diagonal": diagonal,
        "path": diagonal + path,
        "star": [*diagonal, (first, every), (every, first)],
        "dense_row": [*diagonal, *path, (first, every)],
        "hubs": [*diagonal, *path, (hubs, every), (every, hubs)],
        "shuffled": [(shuffled[rows], cols) for rows, cols in diagonal + near],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("order", type=int)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, parts in shapes(args.order).items():
        rows, cols = (np.concatenate(indices) for indices in zip(*parts, strict=True))
        values = 10 ** np.random.default_rng(2).uniform(-6, 0, len(rows))
        scipy.io.mmwrite(args.folder / f"{name}.mtx", scipy.sparse.coo_array((values, (rows, cols))), precision=3)


if __name__ == "__main__":
    main()
