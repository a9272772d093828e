"""mem0's table in PostgreSQL. Needs psycopg 3. The password is taken from PGPASSWORD or .pgpass.

Every change goes through mem0. Reading is one SELECT, because mem0 never returns a vector.
"""

from __future__ import annotations

import atexit
import json
from typing import Any

Json = dict[str, Any]


class Store:
    def __init__(self, settings: Json) -> None:
        import psycopg
        from mem0.vector_stores.pgvector import PGVector
        from psycopg import sql

        url = settings["store"] or settings["location"]
        self.reader = psycopg.connect(url, autocommit=True)
        atexit.register(self.reader.close)
        table, name = sql.Identifier(*settings["table"]), settings["table"][-1]
        names = [each.as_string(self.reader) for each in (table, sql.Identifier(name))]
        same = self.reader.execute("SELECT to_regclass(%s) = to_regclass(%s)", names).fetchone()
        if same != (True,):  # mem0 names no schema, and would make or change another table.
            raise LookupError(
                f"{names[0]} is missing, or not first on the search path. Check --store, "
                "or set PGOPTIONS='-c search_path=SCHEMA,public'"
            )
        self.select = sql.SQL("SELECT payload, vector::text FROM {} WHERE id = {}").format
        self.table = table
        unused = dict.fromkeys(("dbname", "user", "password", "host", "port", "diskann", "hnsw"))
        self.vectors = PGVector(
            collection_name=name, embedding_model_dims=1, connection_string=url, **unused
        )

    def read(self, target: Json) -> Json | None:
        row = self.reader.execute(self.select(self.table, target["id"])).fetchone()
        if row is None:
            return None
        return {"payload": row[0], "vector": json.loads(row[1] or "null", parse_int=float)}

    def restore(self, target: Json, saved: Json) -> None:
        self.vectors.insert([saved["vector"]], [saved["payload"]], [target["id"]])
