"""Writing the recipe by which a network was read."""

from pathlib import Path

import tomli_w

from nodeloom.errors import ExportError, OverwriteError, SettingsError
from nodeloom.exporters.overwriting import is_protected
from nodeloom.network.network import Network
from nodeloom.readers.options import ReadOptions
from nodeloom.utils.atomic import atomic_write, check_writable

_TITLE = "# A recipe for Nodeloom: nodeloom info FILE... --recipe THIS_FILE\n"


def save_recipe(network: Network, path: str | Path) -> None:
    """Write how the network's files were read, as TOML. Only a recipe is replaced unforced."""
    path = Path(path)
    if path.suffix.lower() != ".toml":
        raise ExportError(f"A recipe is TOML, so its name must end in .toml, unlike {path.name}.")
    check_writable(path, network.files)
    if is_protected(path) and not _is_recipe(path):
        raise OverwriteError(f"{path.name} is no recipe.")
    entries = dict(network.recipe or network.options)
    if any(table.get("names_of") == "relations" for table in entries.get("tables", ())):
        # The dictionary gives them again.
        entries.pop("relation_names", None)
    with atomic_write(path) as file:
        file.write(f"{_TITLE}\n{tomli_w.dumps(entries)}".encode())


def _is_recipe(path: Path) -> bool:
    try:
        ReadOptions.from_dict({"recipe": path})
    except SettingsError:
        return False
    return True
