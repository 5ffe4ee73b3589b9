"""One run on several workers, which torchrun starts and torch.distributed connects.

As in PyTorch-BigGraph and GraphVite, the nodes are cut into partitions, two for each worker, and
the edges into buckets by the partitions of their ends. In a turn, each worker trains the buckets
of the two partitions that it holds, with negatives from those, and then passes one of them on.

`run` drives it all. `plan` and `buckets` cut the network up, `schedule` says who holds what, and
`team` has all communication. `line` and `triples` put the usual engines to work on buckets.
"""
