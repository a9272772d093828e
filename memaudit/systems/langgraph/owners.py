"""Guesses whom a LangGraph namespace belongs to. The store itself does not say."""

from memaudit.snapshot.sql import literal

# A label that follows one of these words is that kind of id: ("users", "eva", "facts").
_MARKERS = {
    "user": "user|customer|member|person|people",
    "tenant": "tenant|org|organi[sz]ation|company|companies|workspace|team",
    "session": "session|thread|conversation",
    "other": "agent|assistant|bot|project|app|repo|channel|topic",
}
# Beside one of these, a lone unexplained label is a user: ("memories", "eva").
_PERSONAL = (
    "(?:(?:user|agent|chat)[_-])?"
    "(?:memory|memories|profiles?|preferences?|prefs|facts|episodes|triples)"
)
_IMPERSONAL = (
    "semantic|episodic|procedural|long[_-]?term|short[_-]?term|notes?|scratch|settings|chat|"
    r"instructions|prompts|examples|collection|todos?|docs|filesystem|skills|v\d+|\{.*\}|"
    "global|shared|common|public|default|system|general|all"
)
_SHARED = "global|shared|common|public|system"


def _marker(label: str) -> str:
    cases = " ".join(
        f"WHEN regexp_full_match({label}, '(?i)(?:{words})(?:s|[_-]?id)?') THEN '{role}'"
        for role, words in _MARKERS.items()
    )
    return f"CASE {cases} END"


def _is(words: str) -> str:
    return f"regexp_full_match(label, {literal(f'(?i){words}')})"


# From the staged table `items`: one row per `prefix`, with the ids that its labels suggest.
OWNERS = f"""
WITH split AS (
    SELECT prefix, string_split(prefix, '.') AS labels FROM (SELECT DISTINCT prefix FROM items)
), placed AS (
    SELECT prefix, labels, unnest(labels) AS label, generate_subscripts(labels, 1) AS nth FROM split
), labels AS (
    SELECT prefix, label, nth, {_is(_PERSONAL)} AS is_personal, {_is(_SHARED)} AS is_shared,
           CASE WHEN NOT ({_is(f"{_PERSONAL}|{_IMPERSONAL}")} OR {_marker("label")} IS NOT NULL)
                THEN coalesce({_marker("labels[nth - 1]")}, 'unexplained') END AS role
    FROM placed
), namespaces AS (
    SELECT prefix, bool_or(is_personal) AS is_personal, bool_or(is_shared) AS is_shared,
           arg_min(label, nth) FILTER (role = 'user') AS marked_user,
           arg_min(label, nth) FILTER (role = 'tenant') AS tenant_id,
           arg_min(label, nth) FILTER (role = 'session') AS session_id,
           list(label) FILTER (role = 'unexplained') AS unexplained
    FROM labels GROUP BY prefix
), guessed AS (
    SELECT *, coalesce(marked_user, CASE
        WHEN is_personal AND NOT is_shared AND len(unexplained) = 1 THEN unexplained[1]
    END) AS user_id
    FROM namespaces
), known_elsewhere AS (
    SELECT prefix, min(label) AS user_id FROM labels
    WHERE role = 'unexplained' AND label IN (SELECT user_id FROM guessed)
    GROUP BY prefix HAVING count(DISTINCT label) = 1
)
SELECT prefix, coalesce(g.user_id, k.user_id) AS user_id, tenant_id, session_id
FROM guessed g LEFT JOIN known_elsewhere k USING (prefix)
"""
