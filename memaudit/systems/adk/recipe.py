"""What a plan must know of ADK's `user_states` or `app_states`."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import SqlRecipe


class StateRecipe(SqlRecipe):
    """`keys` are the row's, then `key` within its `state`. The key's value ends `extra`."""

    guarded_role: ClassVar = "value"
    value_in_extra: ClassVar = r'(?s)^\{"key":"(?:[^"\\]|\\.)*","value":(.*)\}$'

    kind: Literal["adk"] = "adk"
