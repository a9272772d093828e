"""Each tracing library records one scripted conversation, and must give the same events."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest

import memaudit

URL = "https://tides.example/today"
PAGE = "High water is at six. The ferry leaves from pier four."
RECALLED = "Travels with a folding bicycle."
TURN = [("user", "yes", None), ("assistant", "Noted.", None)]
MESSAGES = [
    ("user", "When is high water?", None),
    ("tool_call", json.dumps({"address": URL}), URL),
    ("tool_result", PAGE, URL),
    ("assistant", "At six.", None),
    *TURN,
    *TURN,
]


@pytest.fixture
def recorder(monkeypatch):
    """A tracer provider, and the exporter that keeps its spans in memory."""
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


@pytest.fixture
def mock_server():
    """Its loopback URL, and the JSON bodies that it was sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if body := self.rfile.read(int(self.headers.get("Content-Length", 0))):
                received.append(json.loads(body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def converse(callbacks=(), **metadata):
    """Three turns of a graph that recalls, retrieves, and calls a model and a tool."""
    from langchain_core.documents import Document
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    class State(MessagesState):
        dossier: list

    class Handbook(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document("Bicycles ride free.", metadata={"source": "https://ferry.example/b"})]

    @tool
    def browse(address: str) -> str:
        """Open a page."""
        return PAGE

    def recall(state):
        Handbook().invoke("bicycles")
        return {"dossier": [RECALLED]}

    call = {"name": "browse", "args": {"address": URL}, "id": "call_4f9a1c77"}
    script = [AIMessage("", tool_calls=[call]), "At six.", "Noted.", "Noted."]
    offered = [{"type": "function", "function": {"name": "browse", "parameters": {}}}]
    model = GenericFakeChatModel(messages=iter(script)).bind(tools=offered)
    graph = StateGraph(State)
    graph.add_node("recall", recall)
    graph.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([browse]))
    for edge in ((START, "recall"), ("recall", "agent"), ("tools", "agent")):
        graph.add_edge(*edge)
    graph.add_conditional_edges("agent", tools_condition)
    app = graph.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "t1"}, "metadata": metadata, "callbacks": [*callbacks]}
    for said in ("When is high water?", "yes", "yes"):
        app.invoke({"messages": [("user", said)]}, config)


def as_otlp(spans):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    document = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for scope in (scope for each in document["resourceSpans"] for scope in each["scopeSpans"]):
        for span in scope["spans"]:
            for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(document)


def check(path, *, has_state=True):
    case = memaudit.Case.create([path], path.with_name(f"{path.name}.case"))
    assert case.query("FROM problems").rows() == []
    events = case.query(
        "SELECT kind, decode(body) AS body, uri, session_id, user_id FROM events "
        "JOIN payloads ON source_sha256 = body_sha256 ORDER BY sequence"
    )
    assert events.filter(pl.col("kind") != "state")["kind", "body", "uri"].rows() == MESSAGES
    assert set(events["session_id", "user_id"].rows()) == {("t1", "ines")}
    state = set(events.filter(kind="state")["body", "uri"].rows())
    expected = {(json.dumps([RECALLED]), None), ("Bicycles ride free.", "https://ferry.example/b")}
    assert state == (expected if has_state else set())


def check_spans(spans, folder, **options):
    (folder / "otlp.json").write_text(as_otlp(spans))
    (folder / "shuffled.jsonl").write_text(
        "\n".join(as_otlp([span]) for span in sorted(spans, key=lambda each: each.context.span_id))
    )
    (folder / "console.log").write_text("\n".join(span.to_json() for span in spans))
    for name in ("otlp.json", "shuffled.jsonl", "console.log"):
        check(folder / name, **options)


def test_openinference(recorder, tmp_path):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    provider, exporter = recorder
    LangChainInstrumentor().instrument(tracer_provider=provider)
    try:
        converse(user_id="ines")
    finally:
        LangChainInstrumentor().uninstrument()
    check_spans(exporter.get_finished_spans(), tmp_path)


def test_genai_conventions(recorder, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_SEMCONV_STABILITY_OPT_IN", "gen_ai_latest_experimental")
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
    from opentelemetry.util.genai import types
    from opentelemetry.util.genai.handler import TelemetryHandler

    provider, exporter = recorder
    handler, history = TelemetryHandler(tracer_provider=provider), []

    def ask(role, given, reply):
        history.append(types.InputMessage(role, [given]))
        with handler.inference("scripted", request_model="none") as call:
            call.input_messages = list(history)
            call.output_messages = [types.OutputMessage("assistant", [reply], "stop")]
        history.append(types.InputMessage("assistant", [reply]))

    def turn():
        owner = {"gen_ai.conversation.id": "t1", "user.id": "ines"}
        return provider.get_tracer("app").start_as_current_span("turn", attributes=owner)

    with turn():
        request = types.ToolCallRequestPart({"address": URL}, "browse", "call_4f9a1c77")
        ask("user", types.TextPart("When is high water?"), request)
        with handler.tool("browse") as run:
            run.tool_call_id, run.arguments, run.tool_result = request.id, request.arguments, PAGE
        ask("tool", types.ToolCallResponsePart(PAGE, request.id), types.TextPart("At six."))
    for _ in range(2):
        with turn():
            ask("user", types.TextPart("yes"), types.TextPart("Noted."))
    check_spans(exporter.get_finished_spans(), tmp_path, has_state=False)


def test_langfuse(recorder, mock_server, tmp_path):
    """Only Langfuse's server writes exports, so the SDK's spans are put into its API's model."""
    from langfuse import Langfuse
    from langfuse.api import ObservationV2
    from langfuse.langchain import CallbackHandler

    provider, exporter = recorder
    client = Langfuse(
        public_key="pk",
        secret_key="sk",
        base_url=mock_server[0],
        tracer_provider=provider,
        span_exporter=type(exporter)(),
    )
    converse([CallbackHandler(public_key="pk")], langfuse_session_id="t1", langfuse_user_id="ines")
    spans = exporter.get_finished_spans()
    client.shutdown()
    check_spans(spans, tmp_path)

    observations = [
        ObservationV2(
            id=f"{span.context.span_id:016x}",
            trace_id=f"{span.context.trace_id:032x}",
            parent_observation_id=span.parent and f"{span.parent.span_id:016x}",
            project_id="p",
            name=span.name,
            start_time=span.start_time / 1e9,
            end_time=span.end_time / 1e9,
            type=span.attributes["langfuse.observation.type"].upper(),
            input=span.attributes.get("langfuse.observation.input"),
            output=span.attributes.get("langfuse.observation.output"),
            session_id=span.attributes.get("session.id"),
            user_id=span.attributes.get("user.id"),
        )
        for span in reversed(spans)
    ]
    rows = [json.loads(each.json()) for each in observations]
    (tmp_path / "api.json").write_text(json.dumps({"data": rows, "meta": {"cursor": None}}))
    pl.DataFrame(rows).write_csv(tmp_path / "table.csv")
    check(tmp_path / "api.json")
    check(tmp_path / "table.csv")


def test_langsmith(mock_server, tmp_path):
    from langchain_core.tracers.langchain import LangChainTracer
    from langsmith import Client

    url, received = mock_server
    tracer = LangChainTracer(client=Client(url, api_key="none", auto_batch_tracing=False))
    converse([tracer], user_id="ines")
    tracer.wait_for_futures()
    runs = {}
    for sent in received:  # A run is posted as it starts, and patched as it ends.
        runs.setdefault(sent["id"], {}).update({k: v for k, v in sent.items() if v is not None})

    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs.values())))
    check(tmp_path / "runs.jsonl")
    flat = [
        {key: value if isinstance(value, str) else json.dumps(value) for key, value in run.items()}
        for run in runs.values()
    ]
    table = pl.DataFrame(flat, infer_schema_length=None)
    times = pl.col("start_time", "end_time").str.to_datetime(time_zone="UTC")
    table.with_columns(times).write_parquet(tmp_path / "bulk.parquet")
    check(tmp_path / "bulk.parquet")
