"""Files that ship with the package. They are found through it, so they work from a wheel too."""

from pathlib import Path

from cell.environment import CONFIG_FOLDER
from cell_core.config import CellConfig, load_config
from cell_core.config.arm import FAMILIES
from cell_core.errors import UserError
from cell_core.files import expanded

DEFAULT_CONFIG = CONFIG_FOLDER / "fixed_camera.yaml"
RECIPES = CONFIG_FOLDER / "recipes"
PICTURE_RECIPES = CONFIG_FOLDER / "pictures"
_DEMO = Path(__file__).resolve().parent / "demo"
DEMO_BUNDLE = _DEMO / "bundle"
DEMO_CAD = _DEMO / "cad"


def config_path(name_or_path: str | Path) -> Path:
    """A cell file, given by its path or as the name of a shipped one such as ``wrist_camera``."""
    if name_or_path == "":
        return DEFAULT_CONFIG
    path = expanded(name_or_path)
    if path.is_file():
        return path.resolve()
    shipped = {file.stem: file for file in sorted(CONFIG_FOLDER.glob("*.yaml"))}
    if str(name_or_path) not in shipped:
        raise UserError(
            f"There is no cell file {path.absolute()}. "
            f"Give a YAML file, or one of {', '.join(shipped)}."
        )
    return shipped[str(name_or_path)]


def config_for(robot: str) -> Path:
    """The shipped cell file for a model of arm, or the default one for none."""
    path = DEFAULT_CONFIG if robot in ("", "ur5e") else CONFIG_FOLDER / f"{robot}.yaml"
    if robot and robot not in FAMILIES:
        raise UserError(f"There is no robot '{robot}'. Choose from {', '.join(FAMILIES)}.")
    if not path.is_file():
        raise UserError(
            f"No cell file is shipped for a {robot}. Copy {DEFAULT_CONFIG}, set its arm's model "
            "and home position, and pass it as config."
        )
    return path


def cell_or_model(name: str) -> CellConfig:
    """A cell file, or the shipped one for a model of arm."""
    model = {"panda": "fr3"}.get(name.lower(), name.lower())
    return load_config(config_for(model) if model in FAMILIES else config_path(name))
