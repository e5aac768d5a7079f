"""A scripted model on loopback, for driving the real agent CLIs.

    mock_model.py --port 8399 --script scenes.json --log requests.jsonl -- COMMAND...

This process becomes COMMAND, and a child of it serves until COMMAND ends. The request's path
picks the format: Anthropic Messages, OpenAI Responses, Chat Completions or Gemini.

The script is a list of scenes, {"when": [regex, ...], "steps": [step, ...]}. The first scene
whose patterns are all found in the conversation's latest prompt plays, one step for each tool
result since that prompt, so parallel agents do not disturb each other. {{name}} in a step
stands for a named group of the patterns. The last step repeats.

    {"text": "..."}                  answer and end the turn
    {"shell": "cmd"}                 call the CLI's own shell tool
    {"tool": "Write", "input": {}}   call any tool (Responses: may add "namespace")
    {"status": 429, "headers": {}, "message": "...", "body": {}}   fail
    {"hang": true}                   never answer

With "meet": N, a step waits until N requests have reached it. With "first": [step, ...], those
play in its place, one for each request that reaches it. Requests that offer no tools
(titles, routing) get a canned answer. Each answer reports 100 input and 20 output tokens.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import ssl
import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Events = list[tuple[str, Any]]  # (SSE event name or "", data)
TOKENS_IN, TOKENS_OUT = 100, 20
SHELL_TOOLS = ("Bash", "bash", "exec_command", "shell_command", "shell", "run_shell_command")
ERROR_KINDS = {  # status -> (Anthropic and OpenAI type, Gemini status)
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
    529: ("overloaded_error", "UNAVAILABLE"),
}


@dataclass
class Reply:
    model: str
    text: str
    tool: str | None = None
    args: Json | str | None = None
    namespace: str | None = None


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def offered_tools(request: Json) -> dict[str, Json]:
    """Tool name -> its JSON schema properties, in any of the four formats."""
    entries = list(request.get("tools") or [])
    if isinstance(request.get("input"), list):  # Codex's built-in models list their tools here
        entries += [tool for item in request["input"] for tool in item.get("tools", [])]
    tools: dict[str, Json] = {}
    for entry in entries:
        for tool in entry.get("functionDeclarations") or entry.get("tools") or [entry.get("function", entry)]:
            schema = tool.get("input_schema") or tool.get("parameters") or tool.get("parametersJsonSchema")
            tools[tool.get("name") or tool.get("type", "?")] = (schema or {}).get("properties", {})
    return tools


def plan(step: Json, tools: dict[str, Json], model: str) -> Reply:
    reply = Reply(model, step.get("text", ""), step.get("tool"), step.get("input"), step.get("namespace"))
    if "shell" in step and "exec" in tools:  # Codex "code mode": tools are called from JavaScript
        reply.tool, reply.args = "exec", f"text(await tools.exec_command({json.dumps({'cmd': step['shell']})}))"
    elif "shell" in step:
        # Gemini CLI withholds its shell tool unless allowed; call it anyway, to see the refusal.
        reply.tool = next((name for name in SHELL_TOOLS if name in tools), "run_shell_command")
        props = tools.get(reply.tool, {})
        key = "cmd" if "cmd" in props else "command"
        as_argv = props.get(key, {}).get("type") == "array"
        args = {key: ["bash", "-lc", step["shell"]] if as_argv else step["shell"]}
        if "description" in props:
            args["description"] = "scripted command"
        reply.args = args | step.get("input", {})
    return reply


def anthropic(r: Reply) -> tuple[Json, Events]:
    blocks: list[Json] = [{"type": "text", "text": r.text}] if r.text else []
    if r.tool:
        blocks.append({"type": "tool_use", "id": new_id("toolu"), "name": r.tool, "input": r.args})
    stop = {"stop_reason": "tool_use" if r.tool else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": r.model}
    start: Json = head | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": start}]
    for i, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": r.text}
        else:
            empty, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(r.args)}
        events += [
            {"type": "content_block_start", "index": i, "content_block": empty},
            {"type": "content_block_delta", "index": i, "delta": delta},
            {"type": "content_block_stop", "index": i},
        ]
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return head | stop | {"content": blocks, "usage": usage}, [(e["type"], e) for e in events]


def responses(r: Reply) -> tuple[Json, Events]:
    items: list[Json] = []
    if r.text:
        content = [{"type": "output_text", "text": r.text, "annotations": []}]
        items.append({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
    if r.tool:
        call = {"id": new_id("fc"), "call_id": new_id("call"), "name": r.tool, "status": "completed"}
        if r.namespace:
            call["namespace"] = r.namespace
        if isinstance(r.args, str):
            items.append(call | {"type": "custom_tool_call", "input": r.args})
        else:
            items.append(call | {"type": "function_call", "arguments": json.dumps(r.args)})
    head = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": r.model}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    events: list[Json] = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    for i, item in enumerate(items):
        is_text = item["type"] == "message"
        opened = item | {"content": []} if is_text else item
        events.append({"type": "response.output_item.added", "output_index": i, "item": opened})
        if is_text:
            where = {"item_id": item["id"], "output_index": i, "content_index": 0}
            events.append({"type": "response.output_text.delta", "delta": r.text} | where)
        events.append({"type": "response.output_item.done", "output_index": i, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return whole, [(e["type"], e) for e in events]


def chat(r: Reply) -> tuple[Json, Events]:
    message: Json = {"role": "assistant", "content": r.text or None}
    if r.tool:
        function = {"name": r.tool, "arguments": json.dumps(r.args)}
        message["tool_calls"] = [{"index": 0, "id": new_id("call"), "type": "function", "function": function}]
    end = {"index": 0, "finish_reason": "tool_calls" if r.tool else "stop"}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": int(time.time()), "model": r.model}
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    first = head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}
    last = head | {"choices": [end | {"delta": {}}], "usage": usage}
    return whole, [("", first), ("", last), ("", "[DONE]")]


def gemini(r: Reply) -> tuple[Json, Events]:
    parts: list[Json] = [{"text": r.text}] if r.text else []
    if r.tool:
        parts.append({"functionCall": {"name": r.tool, "args": r.args}})
    usage = {
        "promptTokenCount": TOKENS_IN,
        "candidatesTokenCount": TOKENS_OUT,
        "totalTokenCount": TOKENS_IN + TOKENS_OUT,
    }
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": r.model}
    return whole, [("", whole)]


FORMATS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, "generatecontent": gemini}


def error_body(step: Json, is_gemini: bool) -> Json:
    kind, google_status = ERROR_KINDS.get(step["status"], ("api_error", "INTERNAL"))
    message = step.get("message", f"scripted HTTP {step['status']}")
    if is_gemini:
        return {"error": {"code": step["status"], "message": message, "status": google_status}}
    return {"type": "error", "error": {"type": kind, "message": message}}


def is_tool_result(message: Json) -> bool:
    parts = message.get("parts") or message.get("content")
    return (
        message.get("role") == "tool"
        or message.get("type", "").endswith("_call_output")
        or isinstance(parts, list)
        and any(part.get("type") == "tool_result" or "functionResponse" in part for part in parts)
    )


def text_of(message: Json) -> str:
    parts = message.get("parts") or message.get("content") or ""
    return parts if isinstance(parts, str) else "\n".join(part.get("text", "") for part in parts)


def choose(scenes: list[Json], request: Json) -> Json:
    results = 0
    for message in reversed(request.get("messages") or request.get("input") or request["contents"]):
        if is_tool_result(message):
            results += 1
        elif message.get("role") == "user":
            for scene in scenes:
                found = [re.search(pattern, text_of(message)) for pattern in scene["when"]]
                if all(found):
                    names = {name: value for match in found if match for name, value in match.groupdict().items()}
                    return fill(scene["steps"][min(results, len(scene["steps"]) - 1)], names)
    return {"status": 400, "message": "no scene of the script matches this prompt"}


def fill(step: Json, names: dict[str, str]) -> Json:
    text = json.dumps(step)
    for name, value in names.items():
        text = text.replace("{{" + name + "}}", json.dumps(value)[1:-1])
    filled: Json = json.loads(text)
    return filled


class Server(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], scenes: list[Json], log_path: str) -> None:
        super().__init__(address, Handler)
        self.scenes, self.log_path, self.owner = scenes, log_path, os.getpid()
        self.changed = threading.Condition()
        self.arrived: Counter[int] = Counter()
        self.played: Counter[str] = Counter()

    def service_actions(self) -> None:
        if os.getppid() != self.owner:
            os._exit(0)

    def meet(self, size: int) -> bool:
        with self.changed:
            self.arrived[size] += 1
            self.changed.notify_all()
            return self.changed.wait_for(lambda: self.arrived[size] >= size, timeout=120)

    def in_turn(self, step: Json) -> Json:
        with self.changed:
            earlier = self.played[json.dumps(step)]
            self.played[json.dumps(step)] += 1
        first: list[Json] = step.get("first", [])
        return first[earlier] if earlier < len(first) else step

    def record(self, path: str, step: Json | None, body: Json) -> None:
        """Appends a line for each request. Headers are left out: they carry the key."""
        with self.changed, open(self.log_path, "a", encoding="utf-8") as log:
            print(json.dumps({"path": path, "step": step, "body": body}), file=log)


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        self.server.record(self.path, None, {})
        self.send_json(404, {"error": {"message": "not mocked"}})

    def do_POST(self) -> None:
        request: Json = json.loads(self.read_body() or b"{}")
        route = self.path.split("?")[0].lower()
        render = next((fn for suffix, fn in FORMATS.items() if route.endswith(suffix)), None)
        if render is None:
            self.server.record(self.path, None, request)
            if route.endswith(("count_tokens", "counttokens")):
                return self.send_json(200, {"input_tokens": TOKENS_IN, "totalTokens": TOKENS_IN})
            return self.send_json(404, {"error": {"message": "not mocked"}})
        tools = offered_tools(request)
        scripted = self.server.in_turn(choose(self.server.scenes, request)) if tools else None
        self.server.record(self.path, scripted, request)
        step = scripted or {"text": "side request"}
        if "meet" in step and not self.server.meet(step["meet"]):
            step = {"status": 400, "message": "the other agents never came"}
        if "hang" in step:
            threading.Event().wait()
        if "status" in step:
            body = step.get("body") or error_body(step, render is gemini)
            return self.send_json(step["status"], body, step.get("headers"))
        whole, events = render(plan(step, tools, request.get("model", "mock")))
        if not (request.get("stream") or route.endswith("streamgeneratecontent")):
            return self.send_json(200, whole, step.get("headers"))
        frames = (
            (f"event: {name}\n" if name else "") + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
            for name, data in events
        )
        self.send(200, "text/event-stream", "".join(frames), step.get("headers"))

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def send_json(self, status: int, body: Json, headers: Json | None = None) -> None:
        self.send(status, "application/json", json.dumps(body), headers)

    def send(self, status: int, content_type: str, body: str, headers: Json | None) -> None:
        data = body.encode()
        self.send_response(status)
        for name, value in ({"content-type": content_type, "content-length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--address", default="127.0.0.1")
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    parser.add_argument("--script", required=True)
    parser.add_argument("--log", required=True)
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    with open(args.script, encoding="utf-8") as file:
        server = Server((args.address, args.port), json.load(file), args.log)
    if args.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*args.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    if os.fork():
        os.execvp(args.command[0], args.command)
    server.serve_forever(poll_interval=0.1)


if __name__ == "__main__":
    main()
