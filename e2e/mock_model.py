"""A scripted model on loopback, which speaks the streaming protocols of Anthropic, OpenAI (both) and Gemini.

A script is a list of steps, one for each request. A step is `{"text": ...}`, or a tool call: `{"name": ...,
"arguments": ...}`, with `input` for a script of Codex's. With `tokens` it claims that the context is that full.
With `task` it is for the subagent that was given those words, which may run beside its parent.
"""

import json
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Each run has a network of its own, so one port serves all of them.
ADDRESS = ("127.0.0.1", 8765)
URL = "http://{}:{}".format(*ADDRESS)
SUMMARY = "Some work was done on a ticket."
_REFLECTS = "You keep the long-term memory of a coding agent"
# The words of Claude Code, Codex, OpenCode 2 and Copilot.
_ASKS_FOR_SUMMARY = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT COMPACTION", "You MUST summarize", "<overview>")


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
    elif "arguments" in step:
        item = step | {"type": "function_call", "call_id": _id("call"), "arguments": json.dumps(step["arguments"])}
    else:
        item = step | {"type": "custom_tool_call", "call_id": _id("call")}
    response = {"id": _id("resp")}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _chat(step, tokens):
    if "text" in step:
        delta, reason = {"content": step["text"]}, "stop"
    else:
        function = {"name": step["name"], "arguments": json.dumps(step["arguments"])}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "delta": delta | {"role": "assistant"}, "finish_reason": reason}
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    return [{"id": _id("chatcmpl"), "created": 0, "model": "mock", "choices": [choice], "usage": usage}]


def _gemini(step, tokens):
    part = step if "text" in step else {"functionCall": {"name": step["name"], "args": step["arguments"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}]


PROTOCOLS = {
    "/v1/messages": _anthropic,
    "/v1/responses": _openai,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
}


def _is_errand(request):
    """Whether the client asks for itself, as for a summary. That is outside the script."""
    messages = request.get("messages") or request.get("input") or []
    has_tools = request.get("tools") or any(message.get("tools") for message in messages)
    return not has_tools or any(words in json.dumps(messages[-1:]) for words in _ASKS_FOR_SUMMARY)


class MockModel(ThreadingHTTPServer):
    def __init__(self, script, before_step, reflection):
        super().__init__(ADDRESS, _Handler)
        self.script = list(script)
        self.before_step = before_step
        self.requests = []
        self.reflection, self.reflections = reflection, []

    def answer(self, request):
        if _REFLECTS in json.dumps(request):
            return self._reflect(request)
        if _is_errand(request):
            return {"text": f"<summary>\n## Objective\n{SUMMARY}\n</summary>"}  # OpenCode 2 insists on its heading
        self.before_step()
        self.requests.append(request)
        first = [each for each in request.get("messages", []) if each["role"] == "user"][:1]
        said = json.dumps(first or [each for each in request.get("input", []) if "call_id" not in each])
        own = [step for step in self.script if "task" in step and step["task"] in said]
        step = next(iter(own or [step for step in self.script if "task" not in step]), None)
        if step is None:
            return {"text": "The script has ended."}
        self.script.remove(step)
        return {key: value for key, value in step.items() if key != "task"}

    def _reflect(self, request):
        """Outside the script too. Claude Code takes an answer of a given schema as the arguments of a tool."""
        self.reflections.append(request)
        if "StructuredOutput" in json.dumps(request.get("tools")) and "tool_result" not in json.dumps(request):
            return {"name": "StructuredOutput", "arguments": self.reflection}
        return {"text": json.dumps(self.reflection)}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        encode = next((encode for ending, encode in PROTOCOLS.items() if path.endswith(ending)), None)
        if encode is None:
            self.send_error(404)
            return
        request = json.loads(body)
        step = dict(self.server.answer(request))
        tokens = step.pop("tokens", 10)
        events = encode(step, tokens)
        self.send_response(200)
        if not (request.get("stream") or path.endswith(":streamGenerateContent")):  # as for some summaries
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            for choice in events[0].get("choices", []):
                choice["message"] = choice.pop("delta")
            self.wfile.write(json.dumps(events[0]).encode())
            return
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if encode is _chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        """Keep quiet: the requests that matter are in the run's report."""
