"""Has Graphiti remove an episode from a Kuzu graph, and dumps the rest: python graphiti_store.py FILE.

No model runs, so the objects are saved as an extraction would have left them.
"""

import asyncio
import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

os.environ.update(GRAPHITI_TELEMETRY_ENABLED="false", OPENAI_API_KEY="unused")

from graphiti_core import Graphiti
from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.nodes import EntityNode, EpisodeType, EpisodicNode

FACTS = {"1": "Oda takes heparin", "2": "Oda runs the ferry", "3": "Oda lives on the north quay"}


async def main():
    driver, shared = KuzuDriver(":memory:"), {"group_id": "oda", "created_at": datetime.now(UTC)}
    summary = ". ".join(FACTS.values()) + "."
    for key, name, text in (("n1", "Oda", summary), ("n2", "Port", "A small port.")):
        await EntityNode(uuid=key, name=name, summary=text, name_embedding=[0.5], **shared).save(driver)
    for n, fact in FACTS.items():
        await EpisodicNode(
            uuid=f"e{n}", name="chat", content=f"user: {fact}, you know.", source=EpisodeType.message,
            source_description="chat", valid_at=shared["created_at"], entity_edges=[f"f{n}"], **shared,
        ).save(driver)
        await EntityEdge(
            uuid=f"f{n}", name="RELATES_TO", fact=fact, episodes=[f"e{n}"], fact_embedding=[0.5],
            source_node_uuid="n1", target_node_uuid="n2", **shared,
        ).save(driver)
    await Graphiti(graph_driver=driver).remove_episode("e1")
    kinds = {"episodes": EpisodicNode, "nodes": EntityNode, "edges": EntityEdge}
    graph = {
        name: [each.model_dump(mode="json") for each in await kind.get_by_group_ids(driver, ["oda"])]
        for name, kind in kinds.items()
    }
    Path(sys.argv[1]).write_text(json.dumps(graph, indent=1))


asyncio.run(main())
