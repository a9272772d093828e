"""Open WebUI's plan, whose second script needs Chroma's client."""

from tests.plans.file_plans import bench, root  # noqa: F401
from tests.systems.applications.test_databases import (  # noqa: F401
    test_a_recheck_fails_until_the_vector_is_gone_too,
)
