"""The daily budget, past which nothing starts but the operator's own prompts."""

from thurbox.ops.core import Core
from thurbox.ops.state.usage.counting import count_ended_turns
from thurbox.ops.state.usage.totals import cost_today

OVER_BUDGET = "today's cost has reached daily_budget_usd; it goes tomorrow, or with a higher budget"


def is_spent(core: Core) -> bool:
    """Whether what has been counted today has reached the budget."""
    budget = core.config.settings.daily_budget_usd
    return bool(budget) and cost_today() >= budget


def is_over_budget(core: Core) -> bool:
    """The same, once the turns that have ended are counted. Call outside a transaction."""
    if not core.config.settings.daily_budget_usd:
        return False
    # Or the prompt that follows a dear turn would slip out before that turn is counted.
    return is_spent(core) or (count_ended_turns(core) and is_spent(core))
