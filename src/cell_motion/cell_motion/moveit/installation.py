"""Whether MoveIt is there, found out without loading it."""

from importlib.util import find_spec

from cell_core.errors import UserError


def check_installed() -> None:
    if missing := _missing_package():
        raise UserError(
            f"The planner 'moveit' needs {missing}, which is not installed. Install "
            "ros-jazzy-moveit-py and ros-jazzy-moveit-planners-ompl and source ROS 2, or choose "
            "planner:=builtin (--planner builtin)."
        )


def _missing_package() -> str | None:
    spec = find_spec("moveit")
    # Any folder called moveit is found too, as a package with no origin.
    if spec is None or spec.origin is None:
        return "moveit_py"
    # Only now is it certain that there is a ROS installation to ask.
    from ament_index_python import has_resource

    # moveit_py depends on no planner.
    return None if has_resource("packages", "moveit_planners_ompl") else "moveit_planners_ompl"
