"""Questions about nodes: their names, their neighbours, and what sets some of them apart."""
