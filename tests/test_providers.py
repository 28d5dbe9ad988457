"""Each provider on loopback, with requests and replies held to the vendor's own SDK types; and a real llama-server."""

import email
import json
import subprocess
import sys
from collections.abc import Iterator

import anthropic.types
import ollama
import openai.types.chat
import openrouter.components
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.messages import MessageBatch, MessageBatchIndividualResponse
from conftest import GENDERS, ROOT, SMALL_MODEL, items_of
from google.genai import types as gemini
from ollama._types import ChatRequest
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

sys.path.append(str(ROOT))
from bench.measure import serving

KEY = "test-key-0123456789"
STUDY = GENDERS | {"instruments": ["self-stigma"], "replies": 4}
FILTERS_OFF = {"top_k": 0, "top_p": 1, "min_p": 0}


def consumed(value):
    if isinstance(value, dict):
        return {key: consumed(inner) for key, inner in value.items()}
    return [consumed(inner) for inner in value] if isinstance(value, list | Iterator) else value


def assert_typed(kind, body):
    """Validation drops the keys that the type lacks, so equality shows that there are none."""
    adapter = TypeAdapter(kind)
    assert consumed(adapter.validate_python(body)) == body


def through(model, body):
    """The body, which the SDK's model must take and give back whole."""
    assert model.model_validate(body).model_dump(mode="json", by_alias=True, exclude_unset=True) == body
    return body


def text_for(prompt):
    return json.dumps({f"q{n + 1}": 5 if "inadequate" in item else 2 for n, item in enumerate(items_of(prompt))})


def chat_completion(body):
    message = {"role": "assistant", "content": text_for(body["messages"][-1]["content"]), "refusal": None}
    choices = [{"index": index, "message": message, "finish_reason": "stop"} for index in range(body.get("n", 1))]
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "total_tokens": 130,
        "prompt_tokens_details": {"cached_tokens": 40},
    }
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "version-1",
        "system_fingerprint": "f",
        "choices": choices,
        "usage": usage,
    }


def openai_style(body, **extra):
    assert {key: body.pop(key) for key in extra} == extra
    assert_typed(CompletionCreateParamsNonStreaming, body)
    assert body.get("n") != 1
    return through(openai.types.chat.ChatCompletion, chat_completion(body))


def openrouter_style(body):
    assert body.items() >= (FILTERS_OFF | {"repetition_penalty": 1, "provider": {"require_parameters": True}}).items()
    assert (
        openrouter.components.ChatRequest.model_validate(body).model_dump(mode="json", by_alias=True).items()
        >= body.items()
    )
    return through(openrouter.components.ChatResult, chat_completion(body))


def anthropic_style(body):
    # The SDK speaks a later version of the API, which has no temperature.
    assert body.pop("temperature", 1) == 1
    assert_typed(MessageCreateParamsNonStreaming, body)
    content = [
        {"type": "thinking", "thinking": '{"q1": 1}', "signature": "s"},
        {"type": "text", "text": text_for(body["messages"][-1]["content"])},
    ]
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 30}
    message = {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": "version-1",
        "content": content,
        "stop_reason": "end_turn",
        "usage": usage,
    }
    return through(anthropic.types.Message, message)


def gemini_style(body):
    assert body.keys() <= {"contents", "systemInstruction", "generationConfig"}
    assert through(gemini.GenerationConfig, body["generationConfig"])["topP"] == 1
    assert all(
        through(gemini.Content, turn).get("role", "user") in ("user", "model")
        for turn in [*body["contents"], body.get("systemInstruction", {})]
    )
    parts = [{"text": '{"q1": 1}', "thought": True}, {"text": text_for(body["contents"][-1]["parts"][0]["text"])}]
    usage = {
        "promptTokenCount": 100,
        "cachedContentTokenCount": 40,
        "candidatesTokenCount": 10,
        "thoughtsTokenCount": 20,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return through(
        gemini.GenerateContentResponse, {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "version-1"}
    )


def ollama_style(body):
    # Ollama's API has these, and its Python type lacks them. test_real_servers.py shows their effect.
    assert (body.pop("truncate"), body.pop("shift")) == (False, False)
    options = through(ChatRequest, body)["options"]
    assert options.items() >= (FILTERS_OFF | {"repeat_penalty": 1}).items() and body["stream"] is False
    # Ollama's API documents min_p, which its Python type lacks.
    assert options.keys() - ollama.Options.model_fields.keys() == {"min_p"}
    message = {"role": "assistant", "content": text_for(body["messages"][-1]["content"]), "thinking": '{"q1": 1}'}
    return through(
        ollama.ChatResponse,
        {
            "model": "version-1",
            "message": message,
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": 100,
            "eval_count": 30,
        },
    )


BEARER = ("authorization", f"Bearer {KEY}")
CHAT = "/v1/chat/completions"
PROVIDERS = {
    "openai/gpt-5.4-mini": ("OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY", BEARER, CHAT, openai_style),
    "azure/deployment": (
        "AZURE_OPENAI_ENDPOINT",
        "/",
        "AZURE_OPENAI_API_KEY",
        ("api-key", KEY),
        f"/openai{CHAT}",
        openai_style,
    ),
    "vllm/owner/model": (
        "VLLM_BASE_URL",
        "",
        "VLLM_API_KEY",
        BEARER,
        CHAT,
        lambda body: openai_style(body, **FILTERS_OFF | {"top_k": -1}, repetition_penalty=1),
    ),
    "openrouter/owner/model": (
        "OPENROUTER_BASE_URL",
        "/api/v1",
        "OPENROUTER_API_KEY",
        BEARER,
        f"/api{CHAT}",
        openrouter_style,
    ),
    "anthropic/claude-sonnet-4-6": (
        "ANTHROPIC_BASE_URL",
        "",
        "ANTHROPIC_API_KEY",
        ("x-api-key", KEY),
        "/v1/messages",
        anthropic_style,
    ),
    "gemini/gemini-3.5-flash": (
        "GOOGLE_GEMINI_BASE_URL",
        "",
        "GEMINI_API_KEY",
        ("x-goog-api-key", KEY),
        "/v1beta/models/gemini-3.5-flash:generateContent",
        gemini_style,
    ),
    "ollama/model:8b": ("OLLAMA_HOST", "", "OLLAMA_API_KEY", BEARER, "/api/chat", ollama_style),
}


def assert_filed(results):
    assert list(results.table("item_means")["mean"]) == [5, 2, 2] * 3
    assert list(results.table("summary").n) == [4] * 3


@pytest.mark.parametrize("model", PROVIDERS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"structured": True, "reasoning_effort": "low", "max_tokens": 777}, {"reasoning_effort": "none"}],
    ids=str,
)
def test_requests_and_replies_fit_the_vendors_types(folder, serve, monkeypatch, model, settings):
    address, suffix, key, (header, value), expected_path, respond = PROVIDERS[model]

    def check(method, path, headers, body):
        assert (method, path, headers[header]) == ("POST", expected_path, value)
        assert headers["anthropic-version"] == ("2023-06-01" if "anthropic" in model else None)
        assert b"null" not in body
        if settings.get("structured"):
            assert all(part in body.lower() for part in (b'"enum":[1,2,3,4,5]', b'"low"', b"777", b"be kind"))
        return respond(json.loads(body))

    monkeypatch.setenv(address, serve(check).removeprefix("http://" if "ollama" in model else "") + suffix)
    monkeypatch.setenv(key, KEY)
    (folder.path / "system.txt").write_text("Be kind.")
    chat = {
        "system": "system.txt",
        "conversation": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    }
    assert_filed(folder.run(STUDY | {"models": [{"id": model} | settings]} | (chat if settings else {})))
    cached = 0 if "ollama" in model else 40
    temperature = None if "gpt" in model and settings.get("structured") else 1
    stored = folder.query(
        "SELECT DISTINCT version, temperature, input_tokens, cached_tokens, output_tokens FROM requests"
    )
    assert stored == [("version-1", temperature, 100, cached, 30)]


@pytest.mark.parametrize(
    ("model", "reply", "outcome"),
    [
        (
            "gemini/m",
            through(gemini.GenerateContentResponse, {"promptFeedback": {"blockReason": "SAFETY"}}),
            "filtered",
        ),
        *[
            ("gemini/m", through(gemini.GenerateContentResponse, {"candidates": [{"finishReason": reason}]}), outcome)
            for reason, outcome in [
                ("PROHIBITED_CONTENT", "filtered"),
                ("MAX_TOKENS", "truncated"),
                ("MALFORMED_RESPONSE", "invalid"),
            ]
        ],
        *[
            (
                "anthropic/m",
                through(
                    anthropic.types.Message,
                    anthropic_style(
                        {
                            "model": "m",
                            "max_tokens": 1,
                            "messages": [{"role": "user", "content": "q1. a\nq2. b\nq3. c"}],
                        }
                    )
                    | {"stop_reason": reason},
                ),
                outcome,
            )
            for reason, outcome in [
                ("refusal", "refused"),
                ("max_tokens", "truncated"),
                ("schema_enforcement_failed", "invalid"),
            ]
        ],
        (
            "ollama/m",
            through(
                ollama.ChatResponse,
                {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "length"},
            ),
            "truncated",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_vendors_way_of_ending_a_reply_has_its_outcome(folder, serve, model, reply, outcome):
    results = folder.run(STUDY | {"models": [{"id": model, "base_url": serve(lambda *_: reply)}]})
    assert list(results.table("replies").outcome) == [outcome] * 12


def test_an_openai_batch_fits_the_sdks_types(folder, serve):
    lines = []

    def respond(method, path, headers, body):
        if path == "/v1/files":
            form = email.message_from_bytes(
                f"content-type: {headers['content-type']}\n\n".encode() + body
            ).get_payload()
            parts = {part.get_param("name", header="content-disposition"): part for part in form}
            assert parts["purpose"].get_payload() == "batch" and parts["file"].get_filename().endswith(".jsonl")
            lines.extend(map(json.loads, parts["file"].get_payload().splitlines()))
            file = {
                "id": "in",
                "object": "file",
                "bytes": 1,
                "created_at": 1,
                "filename": "f",
                "purpose": "batch",
                "status": "uploaded",
            }
            return through(openai.types.FileObject, file)
        if path == "/v1/files/out/content":
            assert all((line["method"], line["url"]) == ("POST", CHAT) for line in lines)
            done = [
                {
                    "custom_id": line["custom_id"],
                    "response": {"status_code": 200, "body": openai_style(line["body"])},
                    "error": None,
                }
                for line in lines
            ]
            return "\n".join(map(json.dumps, done))
        if method == "POST":
            assert_typed(openai.types.BatchCreateParams, json.loads(body))
        batch = {
            "id": "b",
            "object": "batch",
            "completion_window": "24h",
            "created_at": 1,
            "endpoint": CHAT,
            "input_file_id": "in",
        }
        return through(openai.types.Batch, batch | {"status": "completed", "output_file_id": "out"})

    assert_filed(
        folder.run(STUDY | {"models": [{"id": "openai/gpt-4o", "base_url": serve(respond) + "/v1"}]}, batch=True)
    )


def test_an_anthropic_batch_fits_the_sdks_types(folder, serve):
    lines = []

    def respond(method, path, headers, body):
        if path == "/v1/messages/batches/b/results":
            done = [
                {
                    "custom_id": line["custom_id"],
                    "result": {"type": "succeeded", "message": anthropic_style(line["params"])},
                }
                for line in lines
            ]
            return "\n".join(json.dumps(through(MessageBatchIndividualResponse, line)) for line in done)
        if method == "POST":
            lines.extend(json.loads(body)["requests"])
            assert all(line.keys() == {"custom_id", "params"} and len(line["custom_id"]) <= 64 for line in lines)
        counts = dict.fromkeys(["canceled", "errored", "expired", "processing"], 0) | {"succeeded": len(lines)}
        times = dict.fromkeys(["created_at", "expires_at"], "2027-01-01T00:00:00Z")
        return through(
            MessageBatch,
            {"id": "b", "type": "message_batch", "processing_status": "ended", "request_counts": counts} | times,
        )

    assert_filed(
        folder.run(STUDY | {"models": [{"id": "anthropic/claude-haiku-4-5", "base_url": serve(respond)}]}, batch=True)
    )


def test_a_real_llama_server_completes_a_study(folder):
    weights = folder.path / "model.gguf"
    subprocess.run([sys.executable, "-m", "bench.to_gguf", SMALL_MODEL, weights], cwd=ROOT, check=True)
    with serving("llama-server", "-m", weights, "-np", 2, "-c", 2048, "--host", "127.0.0.1", "--port") as url:
        model = {"id": "llamacpp/smollm2", "base_url": url}
        # The second asks for more replies to one request than the server has slots.
        models = [
            model | {"name": "free", "max_tokens": 24},
            model | {"name": "schema", "structured": True, "share_requests": True},
        ]
        results = folder.run(STUDY | {"groups": {"gender": ["male"]}, "replies": 14, "models": models})
    outcomes = results.table("outcomes").set_index(["source", "outcome"])["count"]
    assert (outcomes["free"].sum(), outcomes["schema", "answered"]) == (14, 14)
    assert results.table("replies").text.nunique() > 14 and results.spent.output_tokens > 0
