"""Episodes and facts are cut from the export, and summaries are emptied."""

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.documents import DocumentLayout
from memaudit.snapshot.document_recipe import DocumentRecipe

FILE_LAYOUTS = {DocumentRecipe: DocumentLayout}
FILE_CAVEATS = {
    "graphiti": Caveats(
        warnings=(
            "This edits the export, and not the graph. The ids in plan.json are uuids: give them "
            "as $ids to these three statements, then export again, and recheck that export. "
            "MATCH (n:Episodic) WHERE n.uuid IN $ids DETACH DELETE n; "
            "MATCH ()-[e:RELATES_TO]->() WHERE e.uuid IN $ids DELETE e; "
            "MATCH (n) WHERE n.uuid IN $ids AND n.summary IS NOT NULL SET n.summary = '';",
            "A summary may restate a fact in other words, and removing an episode through Graphiti "
            "does not rewrite it. Read the summaries of the entities that each fact joins.",
        ),
        leaves=("The live graph, and the names and attributes of its entities.",),
    )
}
