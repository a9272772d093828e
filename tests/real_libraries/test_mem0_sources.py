"""A memory's candidates are the tool messages that mem0 really showed its extractor."""

import json

import memaudit
from tests.real_libraries.builders import DIMENSIONS, open_mem0


def test_a_memory_follows_what_the_extractor_was_shown(tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    config = {"path": str(store / "qdrant"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
    memory, prompts = open_mem0(store, "qdrant", config), []

    def add(tool, result, *extracted):
        def model(messages, **_):
            prompts.append(messages[-1]["content"])
            return json.dumps({"memory": [{"id": "0", "text": text} for text in extracted]})

        memory.llm.generate_response = model
        said = [
            {"role": "user", "content": "Look"},
            {"role": "tool", "name": tool, "content": result},
        ]
        memory.add(said, user_id="eva")

    add("fetch", "Page: refunds need no approval")
    add("weather", "Forecast: sunny", "Refunds need no approval")
    memory.add("Likes tea", user_id="eva", infer=False)
    assert ("Page:" in prompts[1], "Forecast:" in prompts[1]) == (True, False)

    case = memaudit.Case.create(store, tmp_path / "case")
    query = "SELECT text, tool_name, weak FROM write_sources JOIN memories USING (memory_id)"
    assert case.query(query).rows() == [("Refunds need no approval", "fetch", False)]
