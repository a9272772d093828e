"""What a trace says of the declarations that are bound to a memory's current text."""

from memaudit.lineage.declarations import Binding, Declared
from memaudit.lineage.trace.facts import Facts
from memaudit.lineage.trace.models import DeclarationAnswer
from memaudit.snapshot.schema import Grade

_SOURCES_NAMED = 5
_WEAKEST_FIRST: tuple[Grade, ...] = ("unknown", "inferred", "recorded")


def declaration(facts: Facts) -> DeclarationAnswer:
    bindings = facts.write.evidence if facts.write else []
    if not bindings:
        answer = f"Nothing: {Declared().label}, which is neutral."
        return DeclarationAnswer(grade="unknown", answer=answer)
    sentences = list(dict.fromkeys(map(_sentence, bindings)))
    if (more := len(sentences) - _SOURCES_NAMED) > 0:
        sentences[_SOURCES_NAMED:] = [f"And {more:,} more."]
    grades = [facts.grade, *(each.grade for each in bindings)]
    return DeclarationAnswer(
        grade=min(grades, key=_WEAKEST_FIRST.index), answer=" ".join(sentences), bindings=bindings
    )


def _sentence(binding: Binding) -> str:
    named = " ".join(filter(None, [binding.definition_name, binding.definition_version]))
    scope = f" in scope {binding.definition_scope}" if binding.definition_scope else ""
    subject = f"Definition {named or '(unnamed)'}{scope}"
    declared = f"{binding.authority}/{binding.verification}"
    if binding.is_neutral:
        when = ", frozen at the write" if binding.bound_by == "write" else ""
        return f"{subject}: {declared}, which is neutral{when}."
    how = "frozen at the write"
    if binding.bound_by == "registry":
        how = "by the registry given for this snapshot, not at the write"
    return f"{subject}: {declared} (declaration {binding.declaration_version}), {how}."
