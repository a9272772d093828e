import json

from tests.plans.file_plans import SECRET, contents, round_trip
from tests.systems import copied
from tests.systems.fixtures.files import write


def test_recorded_mcp_observation(bench, root):
    copy, _ = copied("mcp_memory", root)
    plan, applied = round_trip(bench, copy, matches="evil-proxy")
    assert len(plan.revoke) == 1
    assert "\u2028" in applied["memory.jsonl"].decode()


def test_mcp_entity_takes_its_observations_and_relations(bench, root):
    def entity(name, *observations):
        line = {"type": "entity", "name": name, "entityType": "x", "observations": observations}
        return json.dumps(line, ensure_ascii=False)

    def relation(start, how, end):
        return json.dumps({"type": "relation", "from": start, "to": end, "relationType": how})

    lines = [
        entity("Ana", f'drop "{SECRET}"\\', "a\u2028b", "Eve", "drop\n2"),
        entity("Eve", "e").replace('"x"', '"drop"'),
        relation("Ana", "knows", "Eve"),
        relation("Ana", "is", "Ana"),
        relation("Ana", "drop", "Bo"),
    ]
    write(root, {"memory.jsonl": "\n".join(lines)})
    _, applied = round_trip(bench, root, matches="drop")
    assert applied["memory.jsonl"].decode() == entity("Ana", "a\u2028b", "Eve") + "\n" + lines[3]
    assert sorted(bench.before[each] for each in bench.also()) == ["Ana knows Eve", "e"]
    assert bench.latest.recheck(bench.path).held
    assert not any(SECRET.encode() in content for content, _ in contents(bench.path).values())
