"""The Filters page: a card for each condition."""
