"""The network whose edges are gene pairs: its modules, and its export as GraphML."""

import io
import re
from collections.abc import Iterable

import networkx as nx
import pandas as pd

from quiredist.io.names import as_text

BEST_PAIRS = 50  # drawn where there is no finding
# XML 1.0 cannot hold most of these, even escaped, and parsers rewrite the rest.
_NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def network_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """The findings, or the best pairs where there are none."""
    findings = pairs[pairs["finding"]]
    return findings if len(findings) else pairs.head(BEST_PAIRS)


def pair_genes(pairs: pd.DataFrame) -> list[str]:
    return sorted({*pairs["gene_a"], *pairs["gene_b"]})


def find_modules(edges: pd.DataFrame) -> list[list[str]]:
    """Connected Louvain communities, largest first; in each, the gene with most pairs first."""
    # Nodes are numbers in order of name: neither the order of rows nor string hashing matters.
    genes = pair_genes(edges)
    number = {gene: i for i, gene in enumerate(genes)}
    ends = zip(edges["gene_a"].map(number), edges["gene_b"].map(number), strict=True)
    graph = nx.empty_graph(len(genes))
    graph.add_edges_from(sorted(map(sorted, ends)))
    modules = [
        sorted(part, key=lambda node: (-graph.degree[node], node))
        for community in nx.community.louvain_communities(graph, seed=0)
        for part in nx.connected_components(graph.subgraph(community))
    ]
    modules.sort(key=lambda module: (-len(module), module))
    return [[genes[node] for node in module] for module in modules]


def graphml(nodes: pd.DataFrame, edges: pd.DataFrame) -> str:
    """Nodes have a column `name`, edges `gene_a` and `gene_b`. Other columns become attributes."""
    ids = _xml_names(nodes["name"])
    graph = nx.Graph(id="gene pairs")  # Cytoscape names the network after it
    for node in nodes.to_dict("records"):
        graph.add_node(ids[node["name"]], **node | {"name": ids[node["name"]]})
    for edge in edges.to_dict("records"):
        a, b = ids[edge.pop("gene_a")], ids[edge.pop("gene_b")]
        graph.add_edge(a, b, **{key: value for key, value in edge.items() if as_text(value)})
    written = io.BytesIO()
    nx.write_graphml_xml(graph, written)
    return written.getvalue().decode()


def _xml_names(names: Iterable[str]) -> dict[str, str]:
    """Control characters are spelt out, as in `A\\x01`. Different names stay different."""
    safe = {name: name for name in names}
    taken = set(safe)
    for name in filter(_NOT_XML.search, sorted(taken)):
        spelt = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], name)
        while spelt in taken:
            spelt += "_"
        taken.add(spelt)
        safe[name] = spelt
    return safe
