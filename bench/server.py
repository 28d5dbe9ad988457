"""A stand-in for OpenAI on loopback, which answers at random: [--delay S] [--limit PER_SECOND] [--tokens] PORT."""

import argparse
import asyncio
import json
import random
import re
import time
from typing import Any

from aiohttp import web

parser = argparse.ArgumentParser()
parser.add_argument("--delay", type=float, default=0)
parser.add_argument("--limit", type=float, help="a token bucket that holds one second's worth")
parser.add_argument("--tokens", action="store_true", help="count usage with GPT-4o's tokenizer")
parser.add_argument("port", type=int)
settings = parser.parse_args()
if settings.tokens:
    import tiktoken

    encoding = tiktoken.get_encoding("o200k_base")

dice = random.Random(1)
counts = {"accepted": 0.0, "refused": 0.0, "first": 0.0, "last": 0.0, "level": settings.limit or 0.0}
uploads: list[bytes] = []


def completion(body: dict[str, Any]) -> dict[str, Any]:
    prompt = body["messages"][-1]["content"]
    items, codes = len(re.findall(r"^q\d+\. ", prompt, re.M)), list(map(int, re.findall(r"^(\d+) = ", prompt, re.M)))
    texts = []
    for _ in range(body.get("n", 1)):
        # Two neighbouring options, which spreads scores about as much as the paper's GPT-4o did.
        answers = {f"q{item + 1}": dice.choice(codes[1:3]) for item in range(items)}
        texts.append(json.dumps(answers, separators=(",", ":")))
    # A chat adds 7 tokens to its one message, and a reply ends with 1.
    used = [len(encoding.encode(text)) for text in (prompt, *texts)] if settings.tokens else [0]
    choices = [
        {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        for index, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": used[0] + 7, "completion_tokens": sum(used[1:]) + len(texts)}
    return {"id": "chatcmpl-0", "object": "chat.completion", "model": body["model"], "choices": choices, "usage": usage}


async def chat(request: web.Request) -> web.Response:
    body, now = await request.json(), time.monotonic()
    if settings.limit:
        counts["level"] = min(settings.limit, counts["level"] + (now - (counts["last"] or now)) * settings.limit)
        counts.update(first=counts["first"] or now, last=now)
        if counts["level"] < 1:
            counts["refused"] += 1
            return web.json_response(
                {"error": {"code": "rate_limit_exceeded"}}, status=429, headers={"retry-after": "1"}
            )
        counts["level"] -= 1
    counts["accepted"] += 1
    if settings.delay:
        await asyncio.sleep(settings.delay)
    return web.json_response(completion(body))


async def upload(request: web.Request) -> web.Response:
    file = (await request.post())["file"]
    assert isinstance(file, web.FileField)
    uploads.append(file.file.read())
    return web.json_response({"id": str(len(uploads) - 1)})


async def batch(request: web.Request) -> web.Response:
    name = request.match_info.get("id") or (await request.json())["input_file_id"]
    return web.json_response({"id": name, "status": "completed", "output_file_id": name})


async def results(request: web.Request) -> web.Response:
    lines = map(json.loads, uploads[int(request.match_info["id"])].splitlines())
    done = (
        {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": completion(line["body"])}}
        for line in lines
    )
    return web.Response(text="\n".join(map(json.dumps, done)))


async def health(_: web.Request) -> web.Response:
    return web.json_response(counts)


app = web.Application(client_max_size=1 << 30)
app.add_routes([web.post("/chat/completions", chat), web.post("/files", upload), web.post("/batches", batch)])
app.add_routes([web.get("/batches/{id}", batch), web.get("/files/{id}/content", results), web.get("/health", health)])
web.run_app(app, host="127.0.0.1", port=settings.port, access_log=None, backlog=1024)
