"""A seeded power-law graph with hubs, streamed to TSV or Parquet.

python -m data_prep.power_law links.tsv --nodes 1000000 --links 10000000
"""

import argparse
from collections.abc import Iterator
from math import gcd
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

CHUNK_LINKS = 1 << 21
# Exponents of the degree distributions, typical of web graphs.
IN_EXPONENT, OUT_EXPONENT = 2.1, 2.72
_FLAT_TOP = 10  # the few largest hubs share a size, so that none takes most of the links


def power_law_links(n_nodes: int, n_links: int, seed: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of (src, dst) ids of a Chung-Lu graph, `n_links` rows in all.

    The first rows give each node one link, so that every node appears. Ends are drawn independently, so a few rows
    repeat or are self-loops, as in real edge lists. Hubs are scattered over the ids.
    """
    if n_nodes < 2 or n_links < 1:
        raise ValueError(f"A graph needs at least 2 nodes and 1 link, not {n_nodes} and {n_links}.")
    stride = next(step for step in range(int(0.618 * n_nodes), 2 * n_nodes) if gcd(step, n_nodes) == 1)
    for first in range(0, n_links, CHUNK_LINKS):
        random = np.random.default_rng([seed, first])
        size = min(CHUNK_LINKS, n_links - first)
        src = (power_law_ranks(random, size, n_nodes, OUT_EXPONENT) + n_nodes // 2) * stride % n_nodes
        dst = power_law_ranks(random, size, n_nodes, IN_EXPONENT) * stride % n_nodes
        unseen = np.arange(first, min(first + size, n_nodes))
        src[: len(unseen)] = unseen
        yield src, dst


def power_law_ranks(random: np.random.Generator, size: int, n_nodes: int, exponent: float) -> np.ndarray:
    """Ranks r < n_nodes with P(r) ∝ (r + _FLAT_TOP)^(-1 / (exponent - 1)), by inverting the distribution."""
    power = 1 - 1 / (exponent - 1)
    drawn = random.uniform(*sorted((_FLAT_TOP**power, (n_nodes + _FLAT_TOP) ** power)), size) ** (1 / power)
    return (drawn - _FLAT_TOP).astype(np.int64).clip(0, n_nodes - 1)


def write_power_law(path: Path, n_nodes: int, n_links: int, seed: int = 0, prefix: str = "") -> Path:
    """Write links(src, dst) as Parquet if `path` ends so, and else as TSV. With a prefix the names are strings."""
    schema = pa.schema(dict.fromkeys(("src", "dst"), pa.string() if prefix else pa.int64()))
    with path.open("wb") as file:
        if path.suffix == ".parquet":
            writer = pq.ParquetWriter(file, schema, use_dictionary=False)
        else:
            file.write(b"src\tdst\n")
            options = csv.WriteOptions(include_header=False, batch_size=1 << 16, delimiter="\t", quoting_style="none")
            writer = csv.CSVWriter(file, schema, write_options=options)
        with writer:
            for ends in power_law_links(n_nodes, n_links, seed):
                writer.write_table(pa.table([_names(ids, prefix) for ids in ends], schema))
    return path


def _names(ids: np.ndarray, prefix: str) -> pa.Array:
    numbers = pa.array(ids)
    return pc.binary_join_element_wise(prefix, numbers.cast(pa.string()), "") if prefix else numbers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path, help="a .tsv or .parquet file")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--links", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prefix", default="", help="text before each node's number, such as Page_")
    args = parser.parse_args()
    write_power_law(args.path, args.nodes, args.links, args.seed, args.prefix)


if __name__ == "__main__":
    main()
