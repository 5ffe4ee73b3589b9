"""Every fact about nodes as a column: attributes, labels, measures, clusters and predictions."""
