"""Telling whether files that were read on their own need reading again to add to a network."""

from nodeloom.network.network import Categories, Network
from nodeloom.network.series import text_series
from nodeloom.readers.growing import options_for_more


def has_chosen_columns(network: Network) -> bool:
    """Say whether files read in the network's way may give other ids than they do on their own."""
    return options_for_more(network).needs_table


def shares_ids(old: Network, new: Network) -> bool:
    """Say whether any id is in both, whatever its type, and with or without `TYPE:` before it."""
    own, other = (text_series(each.nodes.ids).str.replace("^.*:", "") for each in (old, new))
    return other.is_in(own.implode()).any()


def reads_alike(old: Network, new: Network) -> bool:
    """Say whether `new`, read with no options, is what the options of `old` would make of it."""

    def fits(own: Categories | None, other: Categories | None) -> bool:
        return set(other.names) <= set(own.names) if own and other else own is other

    return (
        options_for_more(old).chosen().keys() <= {"kind", "directed"}
        and (old.kind, old.directed) == (new.kind, new.directed)
        and fits(old.nodes.types, new.nodes.types)
        and fits(old.relations, new.relations)
    )
