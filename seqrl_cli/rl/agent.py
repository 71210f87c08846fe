"""A trained policy, for use in a loop of one's own."""

from typing import Any

from seqrl_cli.contract import InputError, log
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import Policy, View


class Agent:
    """It takes and returns what the environment does, and keeps its own frames and memory."""

    def __init__(self, task: Task, policy: Policy, needs_masks: bool = False) -> None:
        self._view = View(task)
        self._policy = policy
        self._may_warn_of_masks = needs_masks

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The best action. Give the environment's `info` if it holds an `action_mask`."""
        view = self._view
        try:
            view.see(observation, info or {})
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"act takes one observation of {view.task.observation_space}: {error}") from None
        if view.allows_nothing:
            raise InputError(
                "act: the action_mask allows no action; reset the environment if its episode is over"
            )
        if info is None and self._may_warn_of_masks:
            log.warning(
                "this policy was trained with an action_mask, and may pick a barred action without one; "
                "call act(observation, info)"
            )
            self._may_warn_of_masks = False
        return view.for_env(self._policy(view))

    def reset(self) -> None:
        """Forget the episode so far. Call it whenever the environment is reset."""
        self._view.steps = -1
