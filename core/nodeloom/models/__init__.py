"""One module a model, and the registry."""
