"""A real Ollama, and a real LiteLLM proxy with its cache on. Both run on loopback and contact nothing else."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.request
import uuid
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import surveygap
from conftest import GENDERS, ROOT, SMALL_MODEL, items_of

sys.path.append(str(ROOT))
from bench.measure import free_port

OLLAMA_CONTEXT = 512
PROXY_KEY = "sk-test-key-0123456789"
# Without these, LiteLLM downloads newer copies of the files that it ships.
LITELLM_OFFLINE = {
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "LITELLM_TELEMETRY_DISABLED": "True",
}


def isolated(home, settings):
    """An environment with none of the user's keys, proxies or models."""
    return {"PATH": os.environ["PATH"], "HOME": str(home)} | settings


@contextmanager
def running(command, home, settings, ready_url):
    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=home, env=isolated(home, settings), stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not answers(ready_url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        # Ollama stops the process that holds its model only when it is asked to end.
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        server.kill()
        server.wait()


def answers(url):
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True


def study_of(folder, items, model, replies):
    """One cell. With one item there is no order to shuffle, so that every draw has the same prompt."""
    instrument = folder.instrument("mood", {1: "Not at all", 2: "A little", 3: "Very"}, items)
    return GENDERS | {
        "groups": {"gender": ["male"]},
        "instruments": [instrument],
        "replies": replies,
        "models": [model],
    }


def stored_texts(out):
    with closing(sqlite3.connect(out / "replies.db")) as store:
        return [text for (text,) in store.execute("SELECT text FROM replies")]


@pytest.fixture(scope="module")
def ollama_model(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    subprocess.run([sys.executable, "-m", "bench.to_gguf", SMALL_MODEL, home / "model.gguf"], cwd=ROOT, check=True)
    (home / "Modelfile").write_text("FROM ./model.gguf\n")
    url = f"http://127.0.0.1:{free_port()}"
    settings = {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(OLLAMA_CONTEXT)}
    with running(["ollama", "serve"], home, settings, url):
        subprocess.run(["ollama", "create", "smollm2"], cwd=home, env=isolated(home, settings), check=True)
        yield {"id": "ollama/smollm2", "base_url": url, "max_tokens": 16}


def test_a_real_ollama_completes_a_study_with_varied_replies(folder, ollama_model):
    free = ollama_model | {"name": "free"}
    # Ollama's grammar lets a model pad its JSON with some twenty blanks at each gap.
    schema = ollama_model | {"name": "schema", "structured": True, "max_tokens": 128}
    study = study_of(folder, ["I feel calm."], free, replies=8)
    study["models"].append(schema)
    results = folder.run(study)
    outcomes = results.table("outcomes").set_index(["source", "outcome"])["count"]
    assert outcomes["free"].sum() == 8
    assert outcomes["schema", "answered"] == 8
    replies = results.table("replies")
    assert replies[replies.source == "free"].text.nunique() > 3
    assert results.spent.output_tokens > 0


def test_a_prompt_past_ollamas_context_is_an_error_and_nothing_is_stored(folder, ollama_model):
    """Left to itself, Ollama cuts the prompt and answers what remains."""
    items = [f"I feel {'very ' * 40}calm on day {day}." for day in range(OLLAMA_CONTEXT // 32)]
    with pytest.raises(surveygap.Error, match="context"):
        folder.run(study_of(folder, items, ollama_model, replies=2))
    assert stored_texts(folder.out) == []


class Upstream(ThreadingHTTPServer):
    """Answers at random, as OpenAI or as Anthropic. Each draw bears a mark of its own, and is kept in `draws`."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), UpstreamHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.draws = []

    def draw(self, body):
        content = body["messages"][-1]["content"]
        prompt = content if isinstance(content, str) else content[0]["text"]
        choices = {f"q{n + 1}": random.randint(1, 3) for n in range(len(items_of(prompt)))}
        mark = "".join(random.choices("abcdefghijklmnop", k=16))
        text = f"{json.dumps(choices)}\n{mark}"
        self.draws.append(text)
        return text

    def chat_completion(self, body):
        messages = [{"role": "assistant", "content": self.draw(body)} for _ in range(body.get("n", 1))]
        return {
            "id": f"chatcmpl-{uuid.uuid4()}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": body["model"],
            "choices": [
                {"index": index, "message": message, "finish_reason": "stop"} for index, message in enumerate(messages)
            ],
            "usage": {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130},
        }

    def message(self, body):
        return {
            "id": f"msg_{uuid.uuid4()}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [{"type": "text", "text": self.draw(body)}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 30},
        }


class UpstreamHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        respond = self.server.message if self.path.endswith("/messages") else self.server.chat_completion
        reply = json.dumps(respond(body)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def litellm_url(tmp_path_factory, upstream):
    home = tmp_path_factory.mktemp("litellm")
    access = {"api_base": upstream.url, "api_key": "unused"}
    routes = {
        "gpt": {"model": "openai/gpt-4.1"},
        "claude": {"model": "anthropic/claude-haiku-4-5"},
        "claude-dropping": {"model": "anthropic/claude-haiku-4-5", "drop_params": True},
        # Every request has this key, whatever its body.
        "one-key": {"model": "openai/gpt-4.1", "cache_key": "always-the-same"},
    }
    config = {
        "model_list": [{"model_name": name, "litellm_params": route | access} for name, route in routes.items()],
        "litellm_settings": {"cache": True, "cache_params": {"type": "local"}},
        "general_settings": {"master_key": PROXY_KEY},
    }
    # JSON is also YAML.
    (home / "config.yaml").write_text(json.dumps(config))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["litellm", "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, home, LITELLM_OFFLINE, f"{url}/health/liveliness"):
        yield f"{url}/v1"


def ask_directly(url, route, prompt):
    body = {"model": route, "messages": [{"role": "user", "content": prompt}]}
    headers = {"content-type": "application/json", "authorization": f"Bearer {PROXY_KEY}"}
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)["choices"][0]["message"]["content"]


@pytest.mark.parametrize("route", ["gpt", "claude"])
def test_the_proxys_cache_is_on(litellm_url, upstream, route):
    upstream.draws.clear()
    first = ask_directly(litellm_url, route, "q1. Asked twice.")
    # The proxy fills its cache after it has answered.
    time.sleep(0.5)
    second = ask_directly(litellm_url, route, "q1. Asked twice.")
    assert upstream.draws == [first]
    assert second == first


@pytest.mark.parametrize(
    ("route", "share_requests", "replies"),
    [
        ("gpt", False, 20),
        # More than twice what one request may ask for, so that two requests ask for the same.
        ("gpt", True, 300),
        # Anthropic has no `seed`, and the proxy rejects it.
        ("claude", False, 20),
        # Here the proxy leaves it out in silence.
        ("claude-dropping", False, 20),
    ],
)
def test_each_reply_through_the_proxy_is_a_draw_of_its_own(
    folder, monkeypatch, litellm_url, upstream, route, share_requests, replies
):
    monkeypatch.setenv("SURVEYGAP_API_KEY", PROXY_KEY)
    model = {"id": f"openai/{route}", "base_url": litellm_url, "share_requests": share_requests}
    study = study_of(folder, ["I feel calm."], model, replies)
    for out in [folder.path / "first", folder.path / "second"]:
        upstream.draws.clear()
        # Requests that are in flight together would all miss the cache.
        surveygap.run(study, out=out, yes=True, concurrency=1)
        assert len(upstream.draws) == replies
        assert sorted(stored_texts(out)) == sorted(upstream.draws)


def test_a_cache_that_cannot_be_avoided_stops_the_run(folder, monkeypatch, litellm_url):
    monkeypatch.setenv("SURVEYGAP_API_KEY", PROXY_KEY)
    model = {"id": "openai/one-key", "base_url": litellm_url, "share_requests": False}
    with pytest.raises(surveygap.StoppedError, match="cache"):
        folder.run(study_of(folder, ["I feel calm."], model, replies=20), concurrency=1)
    texts = stored_texts(folder.out)
    assert len(texts) == len(set(texts))
