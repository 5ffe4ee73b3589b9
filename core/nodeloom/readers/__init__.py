"""Files and networkx graphs in, networks out."""
