"""The stacked model, which joins models of several families, and so sits above them."""
