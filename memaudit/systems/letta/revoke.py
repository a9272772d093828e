"""Passages are cut from the strings of an agent file."""

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.documents import DocumentLayout
from memaudit.snapshot.document_recipe import DocumentRecipe

FILE_LAYOUTS = {DocumentRecipe: DocumentLayout}
FILE_CAVEATS = {
    "letta": Caveats(
        warnings=(
            "This edits the agent file, and not an agent on a server. Import the edited file as a "
            "new agent and delete the old one, or make the same edits to its blocks.",
        ),
        leaves=(
            "The file's messages, whose first repeats the blocks. Reset the agent's messages "
            "after the import.",
            "Archival memory on the server, which an agent file does not hold.",
        ),
    )
}
