"""Memories are cut from a saved component, and from the contexts that recalled them."""

from memaudit.plans.renderers.base import Caveats
from memaudit.plans.renderers.documents import DocumentLayout
from memaudit.snapshot.document_recipe import DocumentRecipe

FILE_LAYOUTS = {DocumentRecipe: DocumentLayout}
FILE_CAVEATS = {
    "autogen": Caveats(
        warnings=("Stop the application first: it would save its state over the edit.",),
        leaves=(
            "The saved conversation, which load_state gives back to the model. To be rid of it, "
            "start the team without that file.",
        ),
    )
}
