"""Loopback stand-ins for an OpenAI-compatible server and for DeepSeek's account service."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "plain0123456789"
HAND_WRITTEN = """# My providers
- id: llm-pi-ai
  config:
    providers:
      # The office gateway
      office:
        api: openai-completions # not responses
        baseURL: !!js "'http://127.0.0.1:9/' + 'v1'"
        apiKeyEnv: OFFICE_KEY
        models:
          - id: 大模型
"""


class Server:
    host = "127.0.0.1"

    def __init__(self, tls=None):
        answer, self.visits = self.answer, []
        visits = self.visits

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def serve(self):
                body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
                visits.append((self.path, self.headers.get("authorization"), body))
                status, reply, *headers = answer(*visits[-1])
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    for header in headers:
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

            do_GET = do_POST = serve

        self._server = ThreadingHTTPServer((self.host, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self._server.server_port}"
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Chat(Server):
    def __init__(self, tls=None):
        self.most_tokens, self.has_list, self.has_open_list = 10**9, True, False
        # The next reply calls these tools: pairs of a name and its arguments.
        self.calls = []
        self.models, self.key, self.fault, self.text = [{"id": "small"}, {"id": "big"}], None, None, "chat-pong"
        super().__init__(tls)
        self.url = f"{self.origin}/v1"

    @property
    def requests(self):
        return [
            body
            for _, _, body in self.visits
            if "messages" in body
            and "concise title" not in json.dumps(body["messages"][0])
            and body.get("max_tokens") != 1
        ]

    def provider(self, **fields):
        retries = {"mode": "normal", "maxRetries": 0}
        return {
            "api": "openai-completions",
            "baseURL": self.url,
            "models": self.models,
            "retryPolicy": retries,
        } | fields

    def answer(self, path, authorization, body):
        if self.fault:
            return self.fault
        if self.key and authorization != f"Bearer {self.key}" and not (self.has_open_list and path == "/v1/models"):
            return 401, {"error": {"message": f"Not a key: {authorization}"}}
        if path == "/v1/models" and self.has_list:
            return 200, {"data": self.models}
        if path != "/v1/chat/completions":
            return 404, {}
        is_cut = body.get("max_completion_tokens") == 1
        text = "Summary." if "compact" in json.dumps(body["messages"][-1]).lower() else self.text
        usage = {
            "prompt_tokens": min(len(json.dumps(body)) // 4, self.most_tokens),
            "completion_tokens": len(text) // 4,
        }
        choice = {
            "index": 0,
            "delta": {"content": text[:1] if is_cut else text},
            "finish_reason": "length" if is_cut else "stop",
        }
        if self.calls and body.get("tools"):
            calls = [
                {"index": index, "id": f"call-{len(self.visits)}-{index}", "type": "function"}
                | {
                    "function": {
                        "name": name,
                        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
                    }
                }
                for index, (name, arguments) in enumerate(self.calls)
            ]
            self.calls, choice = [], {"index": 0, "delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
        return (
            200,
            f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n",
            ("content-type", "text/event-stream"),
        )


class Ollama(Chat):
    """It tells the window that it serves only once a model is loaded, and cuts a longer request without a word."""

    def __init__(self, abilities, window):
        super().__init__()
        self.abilities, self.most_tokens, self.loaded = abilities, window, []
        self.models = [{"id": name} for name in abilities]

    def answer(self, path, authorization, body):
        if path == "/api/create":
            self.abilities[body["model"]], self.most_tokens = (
                self.abilities[body["from"]],
                body["parameters"]["num_ctx"],
            )
            self.models.insert(0, {"id": body["model"]})
            return 200, {"status": "success"}
        trained = {"general.architecture": "llama", "llama.context_length": 131072}
        self.loaded += [body["model"]] if path == "/api/generate" else []
        told = {
            "/api/version": {"version": "0.24.0"},
            "/api/show": {"capabilities": self.abilities.get(body.get("model")), "model_info": trained},
            "/api/ps": {"models": [{"name": name, "context_length": self.most_tokens} for name in self.loaded]},
        }
        return (200, told[path]) if path in told else super().answer(path, authorization, body)


class Platform(Server):
    TOKEN = "account-token-0123456789"

    def row(self, model):
        config = {"platformOrigin": self.origin, "inferenceOrigin": model.url, "allowLoopbackHttp": True}
        return {"id": "deepseek-account", "config": config}

    def callback(self):
        """Where a browser goes once the user has approved."""
        request = next(body for path, _, body in self.visits if path.endswith("auth_init"))
        return f"{request['redirect_uri']}?code=ok&state={request['state']}"

    def answer(self, path, authorization, body):
        data = {
            "auth_init": {"authorize_url": f"{self.origin}/dsh/authorize?id=1", "authorize_id": "1", "expires_in": 60},
            "auth_exchange": {"token": self.TOKEN, "authorized_url": f"{self.origin}/dsh/authorized"},
            "current": {"id": "1", "email": "user@example.com"},
            "get_user_summary": {"normal_wallets": [{"currency": "CNY", "balance": "4.20"}], "bonus_wallets": []},
        }.get(path.rpartition("/")[2], {})
        return 200, {"code": 0, "data": {"biz_code": 0, "biz_data": data}}
