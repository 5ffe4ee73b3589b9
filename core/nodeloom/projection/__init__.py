"""Two-dimensional maps of vectors: PCA, UMAP, alignment, clusters, and a measure of trust."""
