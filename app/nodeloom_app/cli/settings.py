"""The settings that flags give."""

from argparse import Namespace

from nodeloom.errors import SettingsError
from nodeloom.wording import excerpt


def given_settings(args: Namespace) -> dict[str, str]:
    flags = {name: getattr(args, name, None) for name in ("dim", "seed", "threads", "device")}
    settings = {name: value for name, value in flags.items() if value is not None}
    for assignment in getattr(args, "set", ()):
        key, equals, value = assignment.partition("=")
        name = key.strip().lower().replace("-", "_")
        if not equals:
            raise SettingsError(f"--set {excerpt(assignment)} has no value. Write --set KEY=VALUE.")
        if settings.setdefault(name, value) != value:
            raise SettingsError(f"{name} is set to both {settings[name]} and {value}. Keep one.")
    return settings
