"""What a plan must know of one of Agno's tables."""

from typing import ClassVar, Literal

from memaudit.snapshot.recipes import SqlRecipe


class AgnoRecipe(SqlRecipe):
    """The text is drawn from a value that need not be JSON, so that ends `extra` as a string."""

    guarded_role: ClassVar = "value"
    value_in_extra: ClassVar = r'(?s),"value":(?P<quoted>"(?:[^"\\]|\\.)*")\}$'

    kind: Literal["agno"] = "agno"
