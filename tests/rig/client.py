"""A raw ACP client, which keeps everything that the agent wrote, in order."""

import contextlib
import itertools
import json
import subprocess
import tempfile
import threading
import time

import psutil

EDITOR = {
    "auth": {"terminal": True},
    "elicitation": {"form": {}},
    "_meta": {"terminal_output": True, "terminal-auth": True},
}


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(json.dumps(error, ensure_ascii=False))
        self.code, self.message = error["code"], error["message"]


class Updates(list):
    """Session updates, with the views that an editor makes of them."""

    stop = None

    def of(self, *kinds):
        return [update for update in self if update["sessionUpdate"] in kinds]

    def words(self, kind):
        return "".join(update["content"].get("text", "") for update in self.of(kind))

    @property
    def text(self):
        return self.words("agent_message_chunk")

    @property
    def terminal(self):
        return "".join(update.get("_meta", {}).get("terminal_output", {}).get("data", "") for update in self)

    @property
    def cards(self):
        merged = {}
        for update in self.of("tool_call", "tool_call_update"):
            merged.setdefault(update["toolCallId"], {}).update(update, sessionUpdate="tool_call")
        return list(merged.values())


def pick(wanted):
    """A permission answer: the first option of this kind, name or id."""

    def answer(params):
        option = next(option for option in params["options"] if wanted in option.values())
        return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}

    return answer


def taking_back_all(thread):
    """A slow machine makes any command a long one, about which /undo asks."""
    thread.client.on_permission(pick("Take them back too"))
    return thread


def in_json(text):
    return json.dumps(str(text), ensure_ascii=False)[1:-1]


def eventually(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


def kill(processes):
    """On Windows some end with their parent."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Client:
    def __init__(self, argv, env, cwd):
        self.cwd, self.capabilities = cwd, {}
        self.wire, self.times, self.junk, self.sent = [], [], [], {}
        self.answers, self._opened = {}, set()
        self.reading = threading.Event()
        self.reading.set()
        self._positions, self._ids, self.ended = {}, itertools.count(1), False
        self._changed, self._writing = threading.Condition(), threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self.process = subprocess.Popen(argv, env=env, cwd=cwd, start_new_session=True, **pipes)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.reading.wait()
            now = time.perf_counter()
            try:
                message = json.loads(line)
            except ValueError:
                self.junk.append(line)
                continue
            with self._changed:
                if "method" not in message:
                    self._positions[message["id"]] = len(self.wire)
                self.wire.append(message)
                self.times.append(now)
                self._changed.notify_all()
            if "method" in message and "id" in message:
                threading.Thread(target=self._answer, args=(message,), daemon=True).start()
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _answer(self, request):
        """A handler that returns None leaves the request open, like a user who has not decided."""
        if request["method"] not in self.answers:
            self.send({"id": request["id"], "error": {"code": -32601, "message": "Method not found"}})
            return
        try:
            if (result := self.answers[request["method"]](request["params"])) is not None:
                self.send({"id": request["id"], "result": result})
        except RpcError as error:
            self.send({"id": request["id"], "error": {"code": error.code, "message": error.message}})

    def on_permission(self, handler):
        self.answers["session/request_permission"] = handler

    def write(self, data):
        with self._writing, contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def begin(self, method, **params):
        request_id = next(self._ids)
        self.sent[request_id] = (method, params)
        self.send({"id": request_id, "method": method, "params": params})
        return request_id

    def until(self, condition, timeout=60):
        with self._changed:
            self._changed.wait_for(lambda: condition() or self.ended, timeout)
            value = condition()
            assert value, f"gave up waiting; stderr: {self.stderr()[-500:]}"
            return value

    def answered(self, request_id):
        return request_id in self._positions

    def position(self, request_id, timeout=60):
        self.until(lambda: self.answered(request_id), timeout)
        return self._positions[request_id]

    def finish(self, request_id, timeout=60):
        message = self.wire[self.position(request_id, timeout)]
        if "error" in message:
            raise RpcError(message["error"])
        return message["result"]

    def request(self, method, **params):
        return self.finish(self.begin(method, **params))

    def initialize(self, capabilities=EDITOR, **more):
        self.capabilities = capabilities
        self.hello = self.request("initialize", protocolVersion=1, clientCapabilities=capabilities, **more)
        return self

    def new(self, **params):
        return self._open("session/new", params)

    def reopen(self, thread, method="session/load", **params):
        return self._open(method, {"sessionId": thread.id, **params})

    def _open(self, method, params):
        start = len(self.wire)
        request_id = self.begin(method, **{"cwd": str(self.cwd), "mcpServers": [], **params})
        opened = self.finish(request_id, 300)
        thread = Thread(self, opened.get("sessionId") or params["sessionId"], opened, start)
        thread.replay = thread.updates(start, self.position(request_id))
        self._opened.add(thread.id)
        return thread

    def close_threads(self):
        while self._opened:
            with contextlib.suppress(RpcError):  # The test may have closed it.
                self.request("session/close", sessionId=self._opened.pop())

    def listed(self, **params):
        return {entry["sessionId"]: entry for entry in self.request("session/list", **params)["sessions"]}

    def stderr(self):
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def family(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def dsh(self):
        return next(process for process in self.family()[1:] if "--profile" in process.cmdline())

    def has_dsh(self):
        with contextlib.suppress(StopIteration, psutil.Error):
            return is_alive(self.dsh())
        return False

    def close(self):
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.reading.set()
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()


class Thread:
    def __init__(self, client, session_id, opened, start):
        self.client, self.id, self.opened, self._start = client, session_id, opened, start

    def request(self, method, **params):
        return self.client.request(method, sessionId=self.id, **params)

    def begin(self, *blocks, method="session/prompt", **more):
        prompt = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.client.begin(method, sessionId=self.id, prompt=prompt, **more)

    def finish(self, request_id, start=None):
        stop = self.client.finish(request_id, 300)["stopReason"]
        turn = self.updates(start, self.client.position(request_id))
        turn.stop = stop
        return turn

    def prompt(self, *blocks):
        start = len(self.client.wire)
        return self.finish(self.begin(*blocks), start)

    def reopened(self):
        self.request("session/close")
        return self.client.reopen(self)

    def cancel(self):
        self.client.send({"method": "session/cancel", "params": {"sessionId": self.id}})

    def choose(self, option, value):
        return self.request("session/set_config_option", configId=option, value=value)

    def received(self, method, start=None, end=None):
        messages = self.client.wire[self._start if start is None else start : end]
        return [m["params"] for m in messages if m.get("method") == method and m["params"]["sessionId"] == self.id]

    def updates(self, start=None, end=None):
        return Updates(params["update"] for params in self.received("session/update", start, end))

    @property
    def permissions(self):
        return self.received("session/request_permission")

    def await_text(self, text):
        self.client.until(lambda: text in self.updates().text)

    def menu(self):
        latest = self.client.until(lambda: self.updates().of("available_commands_update"))[-1]
        return {command["name"]: command for command in latest["availableCommands"]}

    def options(self):
        latest = [self.opened, *self.updates().of("config_option_update")][-1]
        return {option["id"]: option for option in latest["configOptions"]}

    def value(self, option):
        return self.options()[option]["currentValue"]
