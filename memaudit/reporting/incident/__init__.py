"""The reports on an audit, a trace and a plan."""
