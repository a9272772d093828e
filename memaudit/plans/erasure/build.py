"""Builds the plan that erases one person, and its files."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from memaudit.errors import MemauditError
from memaudit.lineage.ownership import choose_tenant
from memaudit.plans.erasure import review, steps
from memaudit.plans.erasure.person import Person, find_person
from memaudit.plans.erasure.sql import Database
from memaudit.plans.models import (
    Erasure,
    ForReview,
    Group,
    Identifiers,
    Indicators,
    ManualStep,
    Method,
    Part,
    Place,
    Plan,
    Selector,
)
from memaudit.plans.renderers import Renderers, apart, render
from memaudit.plans.renderers.base import Content, Rendered
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.recipes import SqlRecipe
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask
from memaudit.version import __version__

# These records have no locator, and go by their kind.
_ONE_PLACE = ("sessions", "derivations", "payloads")
_NAMES_USERS = """
SELECT EXISTS (SELECT 1 FROM memories WHERE user_id NOT NULL
               UNION ALL SELECT 1 FROM events WHERE user_id NOT NULL)
"""


def build_erasure(
    snapshot: Snapshot, user: str, tenant: str | None, renderers: Renderers
) -> tuple[Plan, dict[str, Content], Relation]:
    """The plan, the content of its other files, and the memories that it takes."""
    manifest = snapshot.manifest
    if not manifest.catalogs and any(recipe.dialect for recipe in manifest.recipes.values()):
        raise MemauditError("This case is too old to show every table. Take a new snapshot.")
    tenant, other_tenants = choose_tenant(snapshot, user, tenant)
    is_shared = other_tenants > 0
    if any(mask(each) != each for each in (user, tenant or "")):
        raise MemauditError("This id looks like a secret, which no script may spell out.")
    person = find_person(snapshot, user, tenant, Identifiers(), is_shared=is_shared)
    if not (found := places_of(snapshot, person)):
        if not snapshot.value(_NAMES_USERS):
            raise MemauditError(
                "No record of this store names a user. Map its user column, or choose the "
                "memories yourself with --match or --tenant, and --delete."
            )
        where = " in that tenant" if is_shared else ""
        raise MemauditError(f"No record belongs to the user {user}{where}. Ids must match exactly.")
    identity = json.dumps([snapshot.digest, "erase", user, tenant])
    plan_id = hashlib.sha256(identity.encode()).hexdigest()[:16]
    scripts, manual = _scripts(snapshot, person, renderers, plan_id)
    files = {name: content for each in scripts for name, content in each.files.items()}
    methods = [each.method for each in scripts]
    spared = review.spared(snapshot, person)
    revoke = _masked(snapshot, f"(SELECT memory_id FROM {person.memories})")
    warnings = [steps.NO_ROLLBACK, steps.CASE_HOLDS_THEM]
    if not review.is_searchable(user):
        warnings.append("So short a number was not sought in other people's text.")
    group = Group(
        code="erased",
        disposition="revoke",
        grade="recorded",
        reason="It is the person's.",
        rows=len(revoke),
        users=1,
    )
    plan = Plan(
        plan_id=plan_id,
        tool_version=__version__,
        snapshot_digest=snapshot.digest,
        snapshot_at=manifest.started_at,
        stores=[store.location for store in manifest.stores],
        selectors=[],
        filters=[Selector(kind=k, value=v) for k, v in (("user", user), ("tenant", tenant)) if v],
        memories_in_store=manifest.rows("memories"),
        users=1,
        groups=[group] if revoke else [],
        indicators=Indicators(sha256=[], uris=[], hosts=[]),
        other_versions=[],
        dialect=next((each.dialect for each in scripts if each.dialect), None),
        methods=methods,
        files=list(files),
        warnings=list(dict.fromkeys([*warnings, *(w for each in methods for w in each.warnings)])),
        out_of_reach=[f"{step.place}: {step.does}" for step in steps.afterwards(manifest)],
        secrets_to_rotate=[],
        restorable=[],
        revoke=revoke,
        review=[
            ForReview(memory_id=each.id, reason=each.reason, code=each.code)
            for each in spared
            if each.place == "memory"
        ],
        erasure=Erasure(
            user=user,
            tenant=tenant,
            is_shared=is_shared,
            identifiers=Identifiers(
                memories=_masked(snapshot, person.memory_ids),
                sessions=_masked(snapshot, person.session_ids),
                sources=_masked(snapshot, person.sources),
            ),
            found=found,
            by_hand=[*manual, *steps.unseen(manifest, review.ownerless(snapshot, person))],
            spared=spared,
            parts=[Part(location=each.location, system=each.system) for each in manifest.stores],
            tables=sorted({table.name for each in manifest.catalogs for table in each.tables}),
            not_supplied=manifest.not_supplied,
        ),
    )
    return plan, files, person.memories


def places_of(snapshot: Snapshot, person: Person) -> list[Place]:
    # A row of saved messages is both residue and a step of a conversation.
    rows = snapshot.rows(
        f"""
        SELECT place, max(records) AS records FROM (
            SELECT coalesce(place, kind) AS place, kind, count(*) AS records
            FROM {person.records} GROUP BY ALL
        ) GROUP BY place ORDER BY place
        """
    )
    return [Place(place=mask(row["place"]), records=row["records"]) for row in rows]


def _masked(snapshot: Snapshot, ids: str) -> list[str]:
    return mask_column(snapshot.frame(f"FROM {ids} ORDER BY 1").to_series()).to_list()


def _scripts(
    snapshot: Snapshot, person: Person, renderers: Renderers, plan_id: str
) -> tuple[list[Rendered], list[ManualStep]]:
    """A store's own script comes before the SQL, which clears what the store logs of it."""
    manifest = snapshot.manifest
    tables = {
        container: SqlRecipe.of(recipe)
        for container, recipe in manifest.recipes.items()
        if recipe.options.get("relations")
    }
    targets = snapshot.frame(f"FROM {person.memories} ORDER BY memory_id")
    # A script would have to spell out such a key.
    plain = targets.filter(mask_column(targets["memory_id"]) == pl.col("memory_id"))
    kept = snapshot.keep(plain, "plain_keys")
    own = list(render(renderers, snapshot, kept, person.residue, plan_id, delete=True, erase=True))
    scripts = [_keeping_nothing(each) for each in own if _can_erase(each)]
    reached = {place for each in scripts for place in each.clears}
    containers = set()
    for catalog in manifest.catalogs:
        paths = [table.path for table in catalog.tables]
        here = {
            container: recipe
            for container, recipe in tables.items()
            if recipe.location == catalog.location and recipe.table in paths
        }
        database = Database(snapshot, person, catalog, here, plan_id)
        scripts += database.render()
        names = [table.name for table in database.reached()]
        containers |= {*here, *names}
        reached |= {*names, *(t.holds for t in database.reached() if t.holds in _ONE_PLACE)}
    rest = targets.filter(~pl.col("container").is_in(list(containers)))
    if sum(each.method.rows for each in own if _can_erase(each)) >= len(rest):
        containers |= set(rest["container"])
    manual = [*steps.by_hand(snapshot, person, reached, containers), *_originals(snapshot, rest)]
    return list(apart(scripts)), manual


def _can_erase(rendered: Rendered) -> bool:
    """Only runner.py can be told to save nothing. A plug-in's own script might keep a copy."""
    return "runner.py" in rendered.files and bool(
        rendered.files.get("targets.jsonl") or rendered.clears
    )


def _keeping_nothing(rendered: Rendered) -> Rendered:
    files = {name: content for name, content in rendered.files.items() if name != "rollback.py"}
    settings = json.loads(str(files["store.json"])) | {"erase": True}
    files["store.json"] = json.dumps(settings, indent=2) + "\n"
    method = Method(
        **rendered.method.model_dump(include={"rows", "store", "check", "apply"}),
        does="Removes their memories with the store's own script, and saves nothing.",
        warnings=[each for each in rendered.method.warnings if "rollback" not in each],
    )
    return replace(rendered, method=method, files=files)


def _originals(snapshot: Snapshot, memories: pl.DataFrame) -> Iterator[ManualStep]:
    for container in sorted(memories["container"].unique()):
        recipe = snapshot.manifest.recipes.get(container)
        if recipe and recipe.kind == "export":
            yield ManualStep(
                place=mask(recipe.options.get("path") or recipe.options.get("location", container)),
                does="No script changes an export. Put the cleaned copy in its place, and erase "
                "them from the store that it came from.",
            )
