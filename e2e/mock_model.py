"""A scripted model on loopback, which speaks the Anthropic, OpenAI Responses and Gemini streaming protocols.

A script is a list of steps, one for each request. A step is `{"text": ...}`, or a tool call: `{"name": ...,
"arguments": ...}`, with `input` for `arguments` in Codex. With `tokens` it claims that the context is that full.
"""

import json
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Each run has a network of its own, so one port serves all of them.
ADDRESS = ("127.0.0.1", 8765)
URL = "http://{}:{}".format(*ADDRESS)
SUMMARY = "Some work was done on a ticket."
_ASKS_FOR_SUMMARY = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT COMPACTION")  # Claude Code's words, and Codex's


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _anthropic(step, tokens):
    if "text" in step:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}
    else:
        block = {"type": "tool_use", "id": _id("toolu"), "name": step["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["arguments"])}
    usage = {"input_tokens": tokens, "output_tokens": 10}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    reason = "end_turn" if "text" in step else "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(step, tokens):
    if "text" in step:
        content = [{"type": "output_text", "text": step["text"]}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    else:
        item = step | {"type": "custom_tool_call", "call_id": _id("call")}
    response = {"id": _id("resp")}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _gemini(step, tokens):
    part = step if "text" in step else {"functionCall": {"name": step["name"], "args": step["arguments"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}]


PROTOCOLS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _openai,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
}


def _is_errand(request):
    """Whether the client asks for itself, as for a summary. That is outside the script."""
    messages = request.get("messages") or request.get("input") or []
    has_tools = request.get("tools") or any(message.get("tools") for message in messages)
    return not has_tools or any(words in json.dumps(messages[-1:]) for words in _ASKS_FOR_SUMMARY)


class MockModel(ThreadingHTTPServer):
    def __init__(self, script, before_step):
        super().__init__(ADDRESS, _Handler)
        self.script = list(script)
        self.before_step = before_step
        self.requests = []

    def answer(self, request):
        if _is_errand(request):
            return {"text": f"<summary>{SUMMARY}</summary>"}
        self.before_step()
        self.requests.append(request)
        return self.script.pop(0) if self.script else {"text": "The script has ended."}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        encode = next((encode for ending, encode in PROTOCOLS.items() if path.endswith(ending)), None)
        if encode is None:
            self.send_error(404)
            return
        step = dict(self.server.answer(json.loads(body)))
        tokens = step.pop("tokens", 10)
        events = encode(step, tokens)
        self.send_response(200)
        if path.endswith(":generateContent"):  # Gemini's one request that is not streamed: for a summary
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(events[0]).encode())
            return
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        """Keep quiet: the requests that matter are in the run's report."""
