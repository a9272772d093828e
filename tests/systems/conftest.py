from tests.plans.file_plans import bench, root  # noqa: F401
