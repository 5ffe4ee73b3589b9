"""What link prediction reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from nodeloom.errors import SettingsError
from nodeloom.wording import LINK_METRIC_TITLES, excerpt

DEGREE, MEAN = "degree", "mean"


@dataclass(frozen=True, eq=False)
class LinkResults:
    """`values[model][relation][metric]` is from 0 to 1. `tested` counts each relation's edges."""

    values: Mapping[str, Mapping[str, Mapping[str, float]]]
    tested: Mapping[str, int]
    notes: tuple[str, ...]

    @property
    def models(self) -> list[str]:
        """The models' names, and then `DEGREE`."""
        return list(self.values)

    @property
    def relations(self) -> list[str]:
        """The relations that were tested. `MEAN` is not among them."""
        return list(self.tested)

    @property
    def groups(self) -> list[tuple[str | None, int]]:
        """Each relation with its test edges; and None for their mean, if there are several."""
        mean = [(None, sum(self.tested.values()))] if len(self.tested) > 1 else []
        return [*self.tested.items(), *mean]

    def value(self, model: str, relation: str | None = None, metric: str = "hits@10") -> float:
        """Return one figure. The relation `MEAN`, or None, gives the mean over the relations."""
        try:
            found = self.values[model]
            if relation is None or (relation == MEAN and MEAN not in found):
                return fmean(each[metric] for each in found.values())
            return found[relation][metric]
        except KeyError as error:
            raise SettingsError(
                f"The results have no {excerpt(str(error.args[0]))}. See their models and "
                f"relations; the metrics are {', '.join(LINK_METRIC_TITLES)}."
            ) from None

    def rows(self) -> list[dict[str, str | float]]:
        """Return a row for each model, relation and metric, and of several relations the mean."""
        return [
            {
                "model": model,
                "metric": metric,
                "value": self.value(model, relation, metric),
                "relation": MEAN if relation is None else relation,
                "edges": n_edges,
            }
            for model in self.values
            for relation, n_edges in self.groups
            for metric in LINK_METRIC_TITLES
        ]
