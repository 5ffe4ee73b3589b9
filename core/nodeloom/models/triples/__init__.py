"""Models that score (source, relation, target) triples: PME, the translation models, EOE and HEER.

They share one engine, and differ mainly in their `Interaction`. `model.py` puts the parts together.
ComplEx and RotatE, in `complex*.py`, use that engine with gradients and a scorer of their own.
"""
