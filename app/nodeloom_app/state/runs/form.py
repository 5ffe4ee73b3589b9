"""The model and the settings in the sidebar's form."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeAlias

from pydantic import Field
from PySide6.QtCore import QObject

from nodeloom.auto.leaderboard import AUTO, Goal, default_budget, default_goal
from nodeloom.auto.suitability import starting_model, suits
from nodeloom.errors import SettingsError
from nodeloom.models.base import Model
from nodeloom.models.registry import MODELS
from nodeloom.models.settings import IS_BASIC, Settings, auto
from nodeloom.network.network import Network
from nodeloom.runs.record import MACHINE_SETTINGS, RunRecord
from nodeloom.utils.settings import Setting
from nodeloom_app.state.controller import Controller


class SearchSettings(Settings):
    """The arguments of a search for the best model, which chooses all other settings itself."""

    task: Annotated[Goal, Field(title="Goal"), IS_BASIC] = auto(
        "What the model should be best at. Auto: labelling nodes, if some have labels."
    )
    budget: Annotated[float, Field(gt=0, title="Time in seconds"), IS_BASIC] = auto(
        "For the search and for training its winner. Auto: 60, and more for a large network."
    )

    @classmethod
    def describe(cls) -> list[Setting]:
        offered = "task", "budget", "negative_weights", "seed", *MACHINE_SETTINGS
        return [setting for setting in super().describe() if setting.name in offered]

    def auto_values(self, network: Network) -> dict[str, object]:
        own = {"task": default_goal(network), "budget": default_budget(network)}
        return super().auto_values(network) | own


class AutoChoice(NamedTuple):
    """Stands for the search in the list of models."""

    name: str = AUTO
    title: str = "Auto"
    summary: str = "Tries the models and settings that suit this network, and trains the best."
    settings: type[Settings] = SearchSettings


Choice: TypeAlias = Model[Any] | AutoChoice


def find_choice(name: str) -> Choice:
    return AutoChoice() if name == AUTO else MODELS[name]


class ModelForm(Controller):
    """`settings` holds the text as typed, and only where it differs from the default."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.model: Choice = next(iter(MODELS.values()))
        self.settings: dict[str, str] = {}

    @property
    def is_auto(self) -> bool:
        return self.model.name == AUTO

    @property
    def machine_settings(self) -> dict[str, str]:
        """The device and threads, which are the only settings that a resumed run may change."""
        return {name: self.settings.get(name, "auto") for name in MACHINE_SETTINGS}

    def set(self, name: str, text: str) -> None:
        """Set one setting as typed. Empty text restores its default."""
        typed = self.settings | {name: text}
        self.settings = {key: value for key, value in typed.items() if value}
        self.changed.emit()

    def choose_model(self, name: str) -> None:
        """Switch models, and keep only the settings that all have: the others differ in meaning."""
        if name != self.model.name:
            offered = {setting.name for setting in find_choice(name).settings.describe()}
            kept = offered.intersection(*(model.settings.model_fields for model in MODELS.values()))
            self.fill(name, {key: text for key, text in self.settings.items() if key in kept})

    def start_on(self, network: Network) -> None:
        """Keep the model if it suits a newly opened network, and else choose one that does."""
        if isinstance(self.model, AutoChoice) or not suits(self.model, network):
            self.choose_model(starting_model(network).name)

    def fill(self, name: str, settings: Mapping[str, object]) -> None:
        """Take a model, and those of the settings that this release knows."""
        self.model = find_choice(name)
        known = self.model.settings.model_fields
        self.settings = {key: str(value) for key, value in settings.items() if key in known}
        self.changed.emit()

    def fill_from(self, record: RunRecord) -> None:
        """Take a run's model and settings. A run without a model leaves the form as it is."""
        if record.trainable:
            self.fill(record.model, record.chosen)

    def matches(self, record: RunRecord) -> bool:
        """True if the form has a run's model and settings, apart from the device and threads."""
        try:
            chosen = self.model.settings.parse(self.settings).model_dump(exclude_defaults=True)
        except SettingsError:
            return False
        names = (chosen.keys() | record.chosen.keys()) - set(MACHINE_SETTINGS)
        # Compare with the resolved values: typing out what "auto" gave changes nothing.
        same = all(name in chosen and chosen[name] == record.settings.get(name) for name in names)
        return same and record.model == self.model.name
