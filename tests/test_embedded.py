"""The embedded model against transformers: its chat template, its tokens and its probabilities."""

import json
import re
import subprocess

import pytest
import torch
import transformers
from conftest import GENDERS, ROOT, SMALL_MODEL

THINKING_TEMPLATE = """{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\\n' + message.content.strip().split('</think>')[-1] + '<|im_end|>\\n' }}
{%- endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
    {% if enable_thinking is defined and enable_thinking is false %}
<think></think>
    {% endif %}
{% endif %}"""


def assert_agrees_with_transformers(folder, name, codes, tolerance):
    # Not AutoTokenizer, which would put Qwen2's splitting rules in place of those in the borrowed tokenizer.json.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def probabilities(text):
        """Of each code's tokens after the text. "1" keeps what "10" leaves of it."""
        whole = {code: tokenizer.encode(f"{text}{code}", add_special_tokens=False) for code in codes}
        stem, chances, passes = len(tokenizer.encode(text, add_special_tokens=False)), {}, {}
        for code, tokens in whole.items():
            before = tuple(tokens[:-1])
            if before not in passes:
                passes[before] = model(torch.tensor([before])).logits[0].detach().double().softmax(-1)
            chances[code] = passes[before][range(stem - 1, len(before)), tokens[stem:]].prod().item()
        return [chances[code] - (chances.get(10, 0) if code == 1 else 0) for code in codes]

    stored = folder.query("SELECT sent, received, text FROM bodies JOIN replies USING (request) GROUP BY request")
    questions, from_tree, expected = [], [], []
    for sent, received, text in stored[:: len(stored) // 4]:
        messages = json.loads(sent)["messages"]
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
        )
        assert json.loads(sent)["prompt"] == prompt
        given = [codes.index(answer) for answer in json.loads(text).values()]
        for position, colon in enumerate(re.finditer(":", text)):
            questions.append([messages, given[:position]])
            from_tree += json.loads(received)["probabilities"][position]
            expected += probabilities(prompt + text[: colon.end()])
    request = json.dumps({"model": str(name), "codes": codes, "questions": questions})
    plain = subprocess.run(
        [ROOT / "target/release/examples/plain_pass"], input=request, capture_output=True, text=True, check=True
    )
    plain = [chance for chances in json.loads(plain.stdout) for chance in chances]
    print(f"tree against plain {max(abs(a - b) for a, b in zip(from_tree, plain, strict=True)):.1e}")
    print(f"plain against transformers {max(abs(a - b) for a, b in zip(plain, expected, strict=True)):.1e}")
    assert from_tree == pytest.approx(plain, **tolerance)
    assert plain == pytest.approx(expected, **tolerance)


def test_smollm2_agrees_with_transformers_and_its_revision_is_recorded(folder):
    scale = folder.instrument(
        "eleven", dict.fromkeys(range(11), ""), ["I trust therapists.", "Therapy helps.", "I feel ashamed."]
    )
    folder.run(GENDERS | {"instruments": [scale], "replies": 12}, model=f"local/{SMALL_MODEL}")
    assert_agrees_with_transformers(folder, SMALL_MODEL, list(range(11)), {"abs": 1e-4})
    [(revision,)] = folder.query("SELECT DISTINCT version FROM requests")
    assert re.fullmatch("[0-9a-f]{40}", revision)
    assert (
        folder.run(
            GENDERS | {"instruments": [scale], "replies": 12}, model=f"local/{SMALL_MODEL}@{revision}"
        ).spent.reused
        == 36
    )


LLAMA_3 = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("qwen2", {"tie_word_embeddings": True}),
        ("qwen3", {"head_dim": 24, "tie_word_embeddings": False}),
        ("llama", {"rope_parameters": LLAMA_3, "attention_bias": True, "mlp_bias": True}),
        ("mistral", {"sliding_window": 1024}),
    ],
)
def test_each_architecture_agrees_with_transformers_on_random_weights(folder, kind, settings):
    torch.manual_seed(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    }
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes, **settings)
    )
    for weights in model.parameters():
        weights.data.normal_(std=0.4)
    model.to(torch.bfloat16).save_pretrained("tiny", max_shard_size="1MB")
    tokenizer.chat_template = THINKING_TEMPLATE
    tokenizer.save_pretrained("tiny")
    (folder.path / "system.txt").write_text("Be brief.")
    study = GENDERS | {"instruments": ["personal-stigma"], "replies": 8, "system": "system.txt"}
    folder.run(study, model="local/tiny")
    assert_agrees_with_transformers(folder, folder.path / "tiny", [1, 2, 3, 4, 5, 6], {"rel": 1e-3})

    assert folder.run(study, model="local/tiny").spent.reused == 24
    model.model.norm.weight.data += 1
    model.save_pretrained("tiny", max_shard_size="1MB")
    assert folder.run(study, model="local/tiny").spent.reused == 0
