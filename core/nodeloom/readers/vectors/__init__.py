"""Reading node vectors that were trained elsewhere, and matching them to a network's nodes."""
