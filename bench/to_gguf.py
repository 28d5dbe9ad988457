"""Writes a SmolLM2 model as BF16 GGUF, so that llama-server runs the very same weights: MODEL_ID PATH."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

model, target = sys.argv[1:]
config, tokenizer, chat = (
    json.loads(Path(hf_hub_download(model, f"{name}.json")).read_text())
    for name in ("config", "tokenizer", "tokenizer_config")
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(target, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
control = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(vocabulary)
writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in vocabulary])
writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
weights = Path(hf_hub_download(model, "model.safetensors")).read_bytes()
for name, tensor in safetensors.deserialize(weights):  # type: ignore[no-untyped-call]
    bits = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring pairs, where transformers pairs a head's two halves.
        bits = bits.reshape(count, 2, -1, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)
    renamed = str(names.get_name(name, try_suffixes=(".weight",)))
    if bits.ndim == 1:
        writer.add_tensor(renamed, (bits.astype(np.uint32) << 16).view(np.float32))
    else:
        writer.add_tensor(renamed, bits.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
