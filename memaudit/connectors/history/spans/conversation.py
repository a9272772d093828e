"""Puts a session's steps in order, and each in once, however many spans show it."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memaudit.connectors.history.spans.span import SpanKind
from memaudit.connectors.history.spans.steps import Step, Steps, as_question, identity_of, is_unique

_MAX_OPEN_CALLS = 100


class Sighting(NamedTuple):
    """What one span took or gave. `before` is what a model was shown, or how a tool was called."""

    rank: tuple[int, int, int]
    at: int | None
    kind: SpanKind
    is_output: bool
    steps: Steps
    before: Steps
    locator: str


Placed = tuple[Step, Sighting]


class Conversation:
    """A step is new if a history holds it more often than the session has had it.

    That misses a repeat where the history is cut off, as in a second "yes". So what prompted a
    trace, and what its spans gave, is new too, unless the same trace or its id shows otherwise.
    """

    def __init__(self, traces: Sequence[Sequence[Sighting]]) -> None:
        self._traces = traces
        self._counts: Counter[int] = Counter()
        self._message_ids: set[tuple[str | None, int]] = set()
        self._histories: set[Steps] = set()
        self._placed: list[Placed] = []
        self._in_trace: set[int] = set()
        self._has_question = False
        self._results: set[Step] = set()
        # The calls that messages made, and that no tool's span has answered yet.
        self._requests: deque[Step] = deque(maxlen=_MAX_OPEN_CALLS)

    def steps(self) -> Iterator[Placed]:
        for trace in self._traces:
            self._placed, self._in_trace, self._has_question = [], set(), False
            shown = {each.steps for each in trace if each.kind != "tool"}
            self._results = {
                step for steps in shown for step in steps if step.kind == "tool_result"
            }
            seen = set()
            for sighting in (self._opening(trace[0]), *trace[1:]):
                if sighting.kind == "tool":
                    self._add_tool(sighting)
                elif (key := (sighting.steps, sighting.before, sighting.is_output)) not in seen:
                    seen.add(key)
                    self._add(sighting)
            yield from self._placed

    def _opening(self, first: Sighting) -> Sighting:
        """The outermost chain need not be the root: a web server's span is often above it."""
        if first.kind == "chain" and not first.is_output:
            is_bare = all(step.kind == "state" for step in first.steps)
            for step in first.steps if is_bare else ():
                if question := as_question(step):
                    self._counts[step.identity] += 1
                    steps = tuple(question if each is step else each for each in first.steps)
                    return first._replace(steps=steps)
        return first

    def _add(self, sighting: Sighting) -> None:
        steps, counts = sighting.steps, self._counts
        fresh = self._fresh(sighting)
        nth: dict[int, int] = {}
        for step in sighting.before:
            nth[step.identity] = nth.get(step.identity, 0) + 1
        new: list[Step] = []
        for step in steps:
            identity = step.identity
            nth[identity] = count = 1 if step.kind == "state" else nth.get(identity, 0) + 1
            if count > counts[identity] or (step in fresh and self._may_repeat(step)):
                counts[identity] += 1
                self._in_trace.add(identity)
                new.append(step)
                if step.kind == "tool_call" and not _is_answered(step, steps):
                    self._requests.append(step)
            elif new and count == counts[identity] and step.kind == "user":
                # History from before the record began, or instructions, precede the question.
                new = self._insert(new, step, sighting)
            if step.message_id:
                self._message_ids.add((step.message_id, identity))
        if new:
            self._append(new, sighting)

    def _fresh(self, sighting: Sighting) -> Steps:
        steps = sighting.steps
        if sighting.is_output:
            is_history = any(step.kind == "user" for step in steps)
            return () if is_history else steps
        if self._has_question:
            return ()
        said = [step for step in steps if step.kind not in ("state", "system")]
        is_retry = len(said) > 1 and steps in self._histories
        self._histories.add(steps)
        return (said[-1],) if said and said[-1].kind == "user" and not is_retry else ()

    def _may_repeat(self, step: Step) -> bool:
        return (
            step.identity not in self._in_trace
            and (step.message_id, step.identity) not in self._message_ids
        )

    def _insert(self, new: list[Step], successor: Step, sighting: Sighting) -> list[Step]:
        """Returns those that are still to be placed."""
        for index, (step, first) in enumerate(self._placed):
            if step.identity == successor.identity:
                earlier = sighting._replace(at=first.at)
                self._placed[index:index] = [(each, earlier) for each in new]
                return []
        return new

    def _append(self, new: list[Step], sighting: Sighting) -> None:
        # Text that the application put to a model under the user's role, such as a template
        # filled with a page, must not pass for the user's own words.
        asked = [step for step in sighting.steps if step.kind == "user"]
        is_template = self._has_question and all(s in new and not s.message_id for s in asked)
        for step in new:
            is_prompt = is_template and step.kind == "user"
            self._placed.append((step._replace(kind="system") if is_prompt else step, sighting))
        self._has_question = self._has_question or bool(asked)

    def _add_tool(self, sighting: Sighting) -> None:
        """A tool's own span stands in for the messages that no other span shows."""
        call, result = next(iter(sighting.before), None), next(iter(sighting.steps), None)
        either = result or call
        assert either is not None
        asked = self._request(call or either, either.tool_call_id)
        call_id = asked.tool_call_id if asked else either.tool_call_id
        if call and not asked:
            self._place(call._replace(tool_call_id=call_id), sighting)
        if result and not self._is_shown(result, call_id):
            self._place(result._replace(tool_call_id=call_id, uri=call and call.uri), sighting)

    def _request(self, call: Step, call_id: str | None) -> Step | None:
        """The message that asked for this run: by its id, or else by its tool and arguments."""
        fits = [
            each
            for each in self._requests
            if (
                each.tool_call_id == call_id
                if call_id and each.tool_call_id
                else each.tool_name == call.tool_name
            )
        ]
        if not fits:
            return None
        best = max(
            reversed(fits), key=lambda each: (each.digest == call.digest, each.uri == call.uri)
        )
        self._requests.remove(best)
        return best

    def _is_shown(self, result: Step, call_id: str | None) -> bool:
        is_named = is_unique(call_id)
        return any(
            step.tool_call_id == call_id if is_named else step.digest == result.digest
            for step in self._results
        )

    def _place(self, step: Step, sighting: Sighting) -> None:
        # A later trace's history may show it.
        self._counts[identity_of(step.kind, step.tool_call_id, step.digest, None)] += 1
        self._placed.append((step, sighting))


def _is_answered(call: Step, history: Steps) -> bool:
    later = history[history.index(call) :]
    return any(s.kind == "tool_result" and s.tool_call_id == call.tool_call_id for s in later)
