"""From a policy file to findings, in one direction.

    schema, load       files -> Policy
    row, store_rules   Policy and snapshot -> a stream of Outcome
    findings           outcomes -> a relation of findings, and a RuleResult for each rule
    triage             findings -> findings marked as suppressed or new

`engine` joins the steps. The gate shares `schema`, `load` and `row.python`, so those import no
DuckDB, Polars or Arrow.
"""
