"""What users may tune, in config/moveit/planning.yaml."""

from pathlib import Path

from pydantic import Field, PositiveInt, field_validator

from cell_core.documents import Section

SETTINGS_FILE = (Path(__file__).parent / "planning.yaml").resolve()


class Settings(Section):
    simple_ways_first: bool
    planning_time: float = Field(gt=0, le=60)
    attempts: PositiveInt
    resolution: float = Field(ge=0.001, le=0.1)
    ompl: dict[str, str]

    @field_validator("ompl")
    @classmethod
    def _names_a_planner(cls, ompl: dict[str, str]) -> dict[str, str]:
        if "type" not in ompl:
            raise ValueError("name the planner, as in 'type: geometric::RRTConnect'")
        return ompl
