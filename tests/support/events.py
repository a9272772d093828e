"""What a conversation reader put into a case."""


def events_in(case, columns="kind, body", where="true"):
    query = f"""
    SELECT {columns} FROM events
    JOIN (SELECT source_sha256 AS body_sha256, decode(body) AS body FROM payloads)
    USING (body_sha256) WHERE {where} ORDER BY session_id, sequence
    """
    return case.query(query, show_secrets=True).rows()


def problems_in(case):
    return case.query("SELECT effect, reason FROM problems ORDER BY ALL").rows()


def sources_in(case):
    """Each memory with a conversation that wrote it, and a page that accounts for it."""
    query = """
    SELECT memory_id, session_id, source.uri
    FROM (SELECT *, unnest(sources) AS source FROM writes)
    WHERE NOT source.weak AND source.uri NOT NULL ORDER BY ALL
    """
    return case.query(query).rows()
