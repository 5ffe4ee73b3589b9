"""The arguments of `nodeloom map`."""

from argparse import ArgumentParser
from pathlib import Path

PICTURE_FLAGS = "colour", "size", "theme", "width", "height", "scale", "names", "edges"


def add_map_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help=".png or .svg for a picture, or .csv for each node's position; may repeat",
    )
    add(
        "--curves",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="the loss curves of --run, or else of all runs, as .csv, .png or .svg; may repeat",
    )
    add("--space", metavar="RELATION", help="map the vectors as this relation sees them")
    add = parser.add_argument_group(
        "projection (default: the saved map, or else UMAP)"
    ).add_argument
    add("--method", metavar="NAME", help="umap or pca")
    add("--seed", metavar="N", help="UMAP's seed (default: 0)")
    add(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="neighbours, min_dist, metric, landmarks or epochs of UMAP; x_component or "
        "y_component of PCA; may repeat",
    )
    add = parser.add_argument_group(
        "pictures (a FACT is label, type, degree, cluster, prediction, confidence, trust, none, "
        "or an attribute)"
    ).add_argument
    add("--colour", "--color", metavar="FACT", help="default: label, or type, or cluster")
    add("--size", metavar="FACT", help="what the sizes stand for (default: none)")
    add("--theme", choices=("light", "dark"), help="of the picture (default: light)")
    add("--width", metavar="N", help="of the map, without its legend (default: 1100)")
    add("--height", metavar="N", help="of the map (default: 800)")
    add("--scale", metavar="X", help="multiplies the pixels of a PNG (default: 2)")
    add(
        "--no-names",
        dest="names",
        action="store_false",
        default=None,
        help="draw no names or labels",
    )
    add("--no-edges", dest="edges", action="store_false", default=None, help="draw no edges")
