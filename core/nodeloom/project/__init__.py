"""A network with its runs, and the `.nodeloom` file that holds them."""
