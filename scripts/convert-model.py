"""Downloads a Llama-style model with a SmolLM tokenizer, and writes it as an 8-bit GGUF file for llama.cpp.

    python convert-model.py REPOSITORY REVISION OUTPUT

llama.cpp's own converter needs PyTorch, and conda-forge's build leaves it out.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401. Importing it teaches NumPy the bfloat16 type that the weights have.
import numpy
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

repository, revision, output = sys.argv[1:]
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
folder = Path(snapshot_download(repository, revision=revision, allow_patterns=FILES))
config, tokenizer, chat = (json.loads((folder / name).read_text("utf-8")) for name in FILES[:3])
head_size = config["hidden_size"] // config["num_attention_heads"]

writer = gguf.GGUFWriter(output, "llama")
writer.add_name(repository)
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_rope_dimension_count(head_size)

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, stored in load_file(folder / "model.safetensors").items():
    weights = stored.astype(numpy.float32)
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        # Transformers rotates each row of a head with the one half a head further on, and llama.cpp with its neighbour.
        weights = weights.reshape(-1, 2, head_size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
