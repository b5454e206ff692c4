"""Time the readers of networks and gene sets on simulated files of the public files' sizes.

python scripts/benchmarks/knowledge.py FOLDER GO.obo
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from quiredist.knowledge.ontology import read_ontology

GENES = 19_500
CHUNK = 100_000
# A fresh process for each file, so that its peak memory is the reader's.
MEASURE = """
import json, re, sys, time
import quiredist as qd
read = getattr(qd, sys.argv[1])
start = time.process_time()
found = read(sys.argv[2], **json.loads(sys.argv[3]))
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
size = len(found.ends if hasattr(found, "ends") else found.sets)
print(f"{seconds:.1f} s CPU, {peak:.0f} MiB, {size:,} kept")
"""


def write(path, header, rows, separator, columns):
    """`columns` holds a text for every row, or an array of texts to draw from."""
    rng = np.random.default_rng(0)
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    choices = [pa.array([each] if isinstance(each, str) else each) for each in columns]
    with open(path, "wb") as file:
        file.write(header.encode() + b"\n")
        for _ in range(rows // CHUNK):
            cells = [each.take(rng.integers(len(each), size=CHUNK)) for each in choices]
            csv.write_csv(pa.table(cells, names=list(map(str, range(len(cells))))), file, options)


def main(folder, ontology):
    genes = [f"GENE{i}" for i in range(GENES)]
    proteins = [f"9606.ENSP{i:011}" for i in range(GENES)]
    scores = [str(150 + int(850 * u**8)) for u in np.linspace(0, 1, 1000)]
    links = [proteins, proteins, scores]
    write(folder / "string.txt", "protein1 protein2 combined_score", 12_000_000, " ", links)
    (folder / "ids.tsv").write_text("\n".join(map("\t".join, zip(proteins, genes, strict=True))))

    named = [f"{x} Interactor {end}" for x in ("Official Symbol", "Organism ID") for end in "AB"]
    columns = [genes, genes, "9606", ["9606", "559292"], *["filler text"] * 33]
    write(folder / "biogrid.txt", "\t".join(named + ["other"] * 33), 2_700_000, "\t", columns)

    terms = list(read_ontology(ontology))[::3]
    columns = ["UniProtKB", "P12345", genes, "enables", terms, "PMID:1", "IDA", "", "F"]
    columns += ["a protein's name " * 4, "", "protein", "taxon:9606", "20200101", "UniProt", "", ""]
    write(folder / "human.gaf", "!gaf-version: 2.2", 800_000, "\t", columns)

    for reader, name, options in [
        ("read_network", "string.txt", {"identifiers": str(folder / "ids.tsv")}),
        ("read_network", "string.txt", {"min_score": 0}),
        ("read_network", "biogrid.txt", {}),
        ("read_gene_sets", "human.gaf", {"ontology": ontology}),
    ]:
        print(name, *options, end=": ", flush=True)
        arguments = [reader, folder / name, json.dumps(options)]
        subprocess.run([sys.executable, "-c", MEASURE, *arguments], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
