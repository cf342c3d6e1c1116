"""A loopback server that speaks the Messages protocol, and answers from a script."""

import contextlib
import itertools
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.platforms import SHELL, WINDOWS, spelled

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
_call_ids = itertools.count(1)


def say(*pieces, gap=0.0):
    return ("text", pieces, gap)


def filler(words):
    """Text of about six characters a word that does not repeat itself, which would count as a flawed reply."""
    return "".join(f"w{number % 9973:04} " for number in range(words))


def think(*pieces):
    return ("thinking", pieces, 0.0)


def call(tool, /, *, call_id=None, gate=None, **arguments):
    """With a gate, the stream waits between the tool's name and its arguments."""
    return ("tool", tool, arguments, call_id or f"call_{next(_call_ids)}", gate)


def broken(tool, text):
    """A call whose arguments are this text."""
    return ("tool", tool, text, f"call_{next(_call_ids)}", None)


def busy(request):
    """A default reply: one new call in each round, and never an end."""
    is_after_call = "tool_result" in json.dumps(request["messages"][-1])
    return [say("More to do.") if is_after_call else call("glob", pattern=f"round-{next(_call_ids)}")]


def hold(gate=None):
    """Keep the stream open until the gate is set."""
    return ("hold", gate or threading.Event())


def refuse(status, message, retry_after=None):
    return ("refuse", status, message, retry_after)


def stop(reason):
    return ("stop", reason)


def drop():
    return ("drop",)


def shell(command, pwsh=None, **more):
    """`pwsh` is for a line that rig/portable.py cannot run."""
    return call(SHELL, command=pwsh if WINDOWS and pwsh else spelled(command), description="Run it", **more)


def edit(path, old, new, **more):
    """Two replies: dsh lets the model edit only what it has read."""
    return [
        [call("read", file_path=str(path))],
        [call("edit", file_path=str(path), old_string=old, new_string=new, **more)],
    ]


def write(path, content, **more):
    return call("write", file_path=str(path), content=content, **more)


def escalate(level="danger-full-access"):
    return {"sandbox_permissions": level, "justification": "Needs the __parent__ folder"}


def end_goal(action="complete", **more):
    """The three replies with which a model ends the current goal."""

    def update(request):
        history = json.dumps(request["messages"]).replace("\\", "")
        goal_id, revision = re.findall(r'"id":\s*"([^"]+)",\s*"revision":\s*(\d+)', history)[-1]
        return [call("update_goal", goal_id=goal_id, revision=int(revision), action=action, **more)]

    return [[call("get_goal")], update, [say("Closing words.")]]


def by_prompt(**replies):
    """For a parent and its subagents, which share the model: the replies of the first whose word is in its thread."""
    scripts = {word: iter(steps) for word, steps in replies.items()}
    return lambda request: next(
        next(steps for word, steps in scripts.items() if word in json.dumps(request["messages"])), [say("Done.")]
    )


def is_subagents(request):
    return "Marked task" in json.dumps(request["messages"][0])


def delegating(*steps):
    """A default reply: the agent starts one subagent, which takes these steps."""
    left, first = list(steps), [call("subagent", description="Help", prompt="Marked task")]

    def reply(request):
        waiting = left if is_subagents(request) else first
        return [waiting.pop(0) if waiting else say("Done.")]

    return reply


class Model:
    def __init__(self):
        self.reset()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.daemon_threads, self._server.model = True, self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def reset(self):
        self.replies, self.default = [], [say("pong")]
        self.requests, self.keys, self.other_posts, self.first_token_times = [], [], [], []
        self.keeps_requests, self.title, self.titles = True, None, 0

    def script(self, *replies):
        self.replies.extend(replies)

    def heard(self, text):
        needle = json.dumps(text)[1:-1]
        return any(needle in json.dumps(request["messages"]) for request in self.requests)

    def last(self, part="messages"):
        return json.dumps(self.requests[-1].get(part), ensure_ascii=False)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def next_steps(self, body, key):
        if b"concise title" in body and "concise title" in json.dumps(json.loads(body).get("system")):
            self.titles += 1
            return [say(self.title)] if self.title else [refuse(400, "no title is scripted")]
        request = json.loads(body) if self.keeps_requests else {}
        reply = self.replies.pop(0) if self.replies else self.default
        self.keys.append(key)
        self.requests.append(request)
        return list(reply(request) if callable(reply) else reply)

    def events(self, steps):
        usage = {"input_tokens": 1200, "output_tokens": 0}
        yield {"type": "message_start", "message": {"id": "msg", "role": "assistant", "content": [], "usage": usage}}
        reason, indexes = "end_turn", itertools.count()
        for kind, *rest in steps:
            if kind == "drop":
                return
            if kind == "hold":
                rest[0].wait(60)
            elif kind == "stop":
                reason = rest[0]
            elif kind == "tool":
                reason = "tool_use"
                yield from self._tool_events(next(indexes), *rest)
            else:
                yield from self._text_events(next(indexes), kind, *rest)
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 40}}
        yield {"type": "message_stop"}

    def _tool_events(self, index, name, arguments, call_id, gate):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        if gate:
            gate.wait(60)
        delta = {
            "type": "input_json_delta",
            "partial_json": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    def _text_events(self, index, kind, pieces, gap):
        yield {"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}}
        time.sleep(gap)
        self.first_token_times.append(time.perf_counter())
        for piece in pieces:
            yield {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", kind: piece}}
            if gap:
                time.sleep(gap)
        yield {"type": "content_block_stop", "index": index}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        model, body = self.server.model, self.rfile.read(int(self.headers.get("content-length", 0)))
        with contextlib.suppress(OSError):
            if not self.path.partition("?")[0].endswith("/messages"):
                model.other_posts.append(self.path)
                return self._refuse(404, "not scripted")
            steps = model.next_steps(body, self.headers.get("x-api-key") or self.headers.get("authorization", ""))
            if steps and steps[0][0] == "refuse":
                return self._refuse(*steps[0][1:])
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in model.events(steps):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def _refuse(self, status, message, retry_after=None):
        body = json.dumps({"type": "error", "error": {"type": "api_error", "message": message}}).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        if retry_after:
            self.send_header("retry-after", str(retry_after))
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
