"""Two-dimensional maps of vectors: PCA, UMAP, and alignment from frame to frame."""
