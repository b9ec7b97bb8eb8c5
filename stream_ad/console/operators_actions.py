"""The actions that `/api/actions` takes. An operator's login is no right to deploy a model or to change a setting."""

from typing import TYPE_CHECKING, Literal, get_args

from stream_ad.alarms.commands import ENGINEERS_ACTIONS, Action

if TYPE_CHECKING:  # a type checker cannot work out the list
    OperatorsAction = Action
else:
    OperatorsAction = Literal[tuple(action for action in get_args(Action) if action not in ENGINEERS_ACTIONS)]
