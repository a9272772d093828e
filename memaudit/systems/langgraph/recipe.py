"""What a plan must know of LangGraph's `store` table."""

from typing import ClassVar, Literal

from memaudit.snapshot.nosql_recipe import NoSqlRecipe
from memaudit.snapshot.recipes import SqlRecipe


class LangGraphRecipe(SqlRecipe):
    """An item's text is drawn from its value, which ends `extra` exactly as it was stored."""

    guarded_role: ClassVar = "value"
    value_in_extra: ClassVar = r'(?s),"value":(.*)\}$'

    kind: Literal["langgraph"] = "langgraph"


class LangGraphNoSqlRecipe(NoSqlRecipe):
    """`vectors` is the prefix of the keys under which Redis keeps the items' vectors."""

    tags: ClassVar = ("kind", "system")
    value_in_extra: ClassVar = LangGraphRecipe.value_in_extra

    system: Literal["langgraph"] = "langgraph"
    vectors: str | None = None
