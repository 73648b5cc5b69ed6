"""Each level is an ordinary agent. This gives its settings, and what it reads and does."""

from cell_core.errors import UserError
from cell_core.policies import Layout
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.experience import reflections
from cell_learn.recipe import Mirror, Recipe


def levels_of(recipe: Recipe, layout: Layout) -> list[tuple[Recipe, Layout]]:
    """From the lowest, given the environment's layout. A flat agent is one level."""
    if not (hierarchy := recipe.hierarchy):
        return [(recipe, layout)]
    optional = layout.observations.keys() - {ACHIEVED, DESIRED}
    if unknown := set(hierarchy.top_only) - optional:
        raise UserError(
            f"hierarchy.top_only has '{min(unknown)}'. Choose from {', '.join(sorted(optional))}."
        )
    shared = {k: entry for k, entry in layout.observations.items() if k not in hierarchy.top_only}
    lowest = layout.model_copy(update={"observations": shared})
    levels = [(_mirrored_for(recipe, lowest), lowest)]
    (size,) = layout.observations[ACHIEVED].shape
    for number, rule in enumerate(hierarchy.subgoals, 1):
        reads = layout.observations if number == len(hierarchy.subgoals) else shared
        low, high = (-rule.reach,) * size, (rule.reach,) * size
        offsets = Layout(observations=reads, action_low=low, action_high=high)
        levels.append((_mirrored_for(_for_subgoals(recipe), offsets), offsets))
    return levels


def _for_subgoals(recipe: Recipe) -> Recipe:
    assert recipe.hierarchy
    if mirror := recipe.replay.mirror:
        columns = tuple(column for column, _ in reflections(mirror.get(ACHIEVED, ())))
        mirror = mirror | {"action": columns}
    own = recipe.hierarchy.model_dump(include={"discount", "target_entropy"})
    rate, agent = recipe.hierarchy.updates_per_step, recipe.agent.model_copy(update=own)
    return _with(recipe.model_copy(update={"updates_per_step": rate, "agent": agent}), mirror)


def _mirrored_for(recipe: Recipe, layout: Layout) -> Recipe:
    assert recipe.hierarchy
    unseen = set(recipe.hierarchy.top_only) - layout.observations.keys()
    mirror = recipe.replay.mirror
    return _with(recipe, mirror and {k: each for k, each in mirror.items() if k not in unseen})


def _with(recipe: Recipe, mirror: Mirror | None) -> Recipe:
    return recipe.model_copy(update={"replay": recipe.replay.model_copy(update={"mirror": mirror})})
