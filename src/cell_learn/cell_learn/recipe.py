"""Every setting of a training run. The defaults here are the default recipe.

Equation numbers refer to Horváth's thesis (2024).
"""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    NonPositiveFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from cell_core.documents import Section
from cell_core.subgoals import Subgoals

Fraction = Annotated[float, Field(ge=0, le=1)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
Mirror = dict[str, tuple[NonNegativeInt | tuple[NonNegativeInt, float], ...]]
"""By observation, and for ``action``: columns to reflect, about 0 or about a given value."""

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _typed(value: Any) -> Any:
    """The YAML reader leaves scalars as text, and an environment's options declare no types."""
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return _TRUTHS.get(value.lower(), value)


class EnvironmentSettings(Section):
    id: str
    options: dict[str, Any] = Field(default_factory=dict)
    wrappers: tuple[str, ...] = ()
    max_steps: PositiveInt | None = None
    reward_offset: float = 0.0
    hold: PositiveInt = 1

    _type_options = field_validator("options")(_typed)


class Folder(Section):
    folder: str


class PerceptionSettings(Section):
    """Trained on labelled pictures before the agent, and then left as it is."""

    target: Literal["outline", "picture", "segmentation"] = "outline"
    rollout: Literal["motion", "none", "warp", "model"] = "motion"
    examples: Annotated[int, Field(ge=100, le=10**6)] = 200_000
    epochs: PositiveInt = 13
    shuffle_colours: bool = True
    folder: str | None = None
    """Of a run whose perception to take instead."""


class NetworkSettings(Section):
    hidden: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (128, 128, 128)
    layer_norm: bool = True
    normalise: bool = True
    goal_offset: bool = True
    tool_position: NonNegativeInt | None = None
    encoder: str | None = None
    perception: PerceptionSettings | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"

    @model_validator(mode="after")
    def _one_encoder(self) -> Self:
        if self.encoder and self.perception:
            raise ValueError("give encoder or perception, not both")
        return self


class AgentSettings(Section):
    algorithm: Literal["sac", "td3", "ddpg"] = "sac"
    discount: PositiveFraction = 0.95
    learning_rate: PositiveFloat = 1e-3
    final_learning_rate: PositiveFraction = 0.1
    """As a share of the first."""
    target_rate: PositiveFraction = 0.05
    critics: PositiveInt = 1
    pessimistic: bool = False
    bound_targets: bool = True
    actor_every: PositiveInt = 2
    actor_after: NonNegativeInt = 0
    temperature: PositiveFloat = 0.1
    target_entropy: float | None = -0.25
    """Nats for each dimension of the action. None keeps the temperature fixed."""
    entropy_in_target: bool = False
    action_noise: NonNegativeFloat = 0.2
    saturation_penalty: NonNegativeFloat = 0.05
    target_noise: NonNegativeFloat = 0.2
    target_noise_limit: NonNegativeFloat = 0.5

    @model_validator(mode="after")
    def _bounds_hold(self) -> Self:
        if self.algorithm == "sac" and self.bound_targets and self.entropy_in_target:
            raise ValueError("entropy has no bound; turn bound_targets or entropy_in_target off")
        return self


class HindsightSettings(Section):
    strategy: Literal["final", "future"] = "future"
    goals: PositiveInt = 8
    skip_unmoved: bool = True
    resting: Fraction = 0.1
    """The share kept of virtual steps that begin at their goal."""


class PrioritySettings(Section):
    alpha: Fraction = 0.6
    beta: Fraction = 0.4
    saturation: PositiveFraction = 0.8


class ThresholdSettings(Section):
    """HiER's λ."""

    mode: Literal["fix", "predefined", "ama"] = "predefined"
    start: float = -50.0
    end: float = -10.0
    saturation: PositiveFraction = 0.8
    window: PositiveInt = 20
    shift: float = 10.0


class ShareSettings(Section):
    """HiER's ξ."""

    mode: Literal["fix", "prioritized"] = "fix"
    start: Fraction = 0.5
    alpha: Fraction = 0.95


class HighlightSettings(Section):
    threshold: ThresholdSettings = ThresholdSettings()
    share: ShareSettings = ShareSettings()


class ReplaySettings(Section):
    capacity: PositiveInt = 1_000_000
    batch: Annotated[int, Field(ge=2)] = 256
    her: HindsightSettings | None = HindsightSettings()
    per: PrioritySettings | None = None
    hier: HighlightSettings | None = None
    mirror: Mirror | None = None


class CurriculumSettings(Section):
    """E2H-ISE."""

    mode: Literal["predefined", "self-paced", "control", "control-adaptive"] = "self-paced"
    start: Fraction = 0.0
    saturation: PositiveFraction = 0.8
    step: PositiveFraction = 0.05
    window: PositiveInt = 20
    low: Fraction = 0.2
    high: Fraction = 0.8
    target: Fraction = 0.8
    shift: Fraction = 0.2
    max_target: Fraction = 0.9
    evaluations: PositiveInt = 3

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high; swap them")
        return self


class CollectionSettings(Section):
    workers: PositiveInt = 1
    in_step: bool = True
    random_steps: NonNegativeInt = 2000
    noise_correlation: Annotated[float, Field(ge=0, lt=1)] = 0.7
    stepping_stones: Fraction = 1.0
    resource: str | None = None
    timeout: PositiveFloat = 600.0


class HierarchySettings(Section):
    """Hierarchical Actor-Critic. The numbers are those of the levels that set subgoals."""

    subgoals: Annotated[tuple[Subgoals, ...], Field(min_length=1)] = (Subgoals(),)
    """One for each level below the top, from the lowest."""
    top_only: tuple[str, ...] = ()
    """Observations that belong to the task, and that the lower levels do without."""
    discount: PositiveFraction = 0.8
    updates_per_step: PositiveFloat = 1.0
    target_entropy: float = -1.0
    """A subgoal must be precise. Asked for more, SAC takes it where the goal is far, and idles."""
    testing: Fraction = 0.3
    penalty: NonPositiveFloat = -5.0
    """For a subgoal that fails its test. It is what never reaching the goal costs."""


class TransferSettings(Folder):
    levels: PositiveInt = 1
    frozen_steps: NonNegativeInt = 25_000


class EvaluationSettings(Section):
    every: PositiveInt = 10_000
    episodes: PositiveInt = 50
    final_episodes: PositiveInt = 200


class Recipe(Section):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    environment: EnvironmentSettings
    steps: PositiveInt = 250_000
    updates_per_step: PositiveFloat = 0.5
    updates_after: NonNegativeInt = 1000
    checkpoint_seconds: NonNegativeFloat = 120.0
    device: Literal["cpu", "cuda"] = "cpu"
    """Of the updates. Collectors always act on the CPU."""
    agent: AgentSettings = AgentSettings()
    network: NetworkSettings = NetworkSettings()
    replay: ReplaySettings = ReplaySettings()
    experience: Folder | None = None
    """Of games that the policy node has recorded."""
    hierarchy: HierarchySettings | None = None
    transfer: TransferSettings | None = None
    curriculum: CurriculumSettings | None = None
    collection: CollectionSettings = CollectionSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="after")
    def _learns(self) -> Self:
        if self.updates_after >= self.steps:
            raise ValueError("the run would end before its first update; lower updates_after")
        if self.hierarchy and self.experience:
            raise ValueError("recorded games have no subgoals; give hierarchy or experience")
        if self.transfer and self.network.perception:
            raise ValueError("transfer takes no perception along; use network.perception.folder")
        if self.transfer and self.transfer.levels > len(self.subgoals) + 1:
            raise ValueError("transfer.levels is more than the agent has; lower it")
        return self

    @property
    def subgoals(self) -> tuple[Subgoals, ...]:
        return self.hierarchy.subgoals if self.hierarchy else ()
