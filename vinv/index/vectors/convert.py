"""Turns a sentence-transformers BERT or RoBERTa model into GGUF, with no need for torch."""

from pathlib import Path
from typing import Literal, TypeVar

import gguf
import msgspec
import numpy as np
import safetensors

from vinv.messages.errors import VinvError

T = TypeVar("T")
CONFIG, TOKENIZER, POOLING = "config.json", "tokenizer.json", "1_Pooling/config.json"
WEIGHTS = "model.safetensors"


class _Config(msgspec.Struct):
    model_type: Literal["bert", "roberta"]
    hidden_act: Literal["gelu"]
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_hidden_layers: int
    max_position_embeddings: int
    layer_norm_eps: float
    type_vocab_size: int
    pad_token_id: int

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from just after its padding token."""
        return self.pad_token_id + 1 if self.model_type == "roberta" else 0


class _Pooling(msgspec.Struct):
    pooling_mode_cls_token: bool


class _Vocabulary(msgspec.Struct):
    vocab: dict[str, int]
    merges: list[str | tuple[str, str]] = []


class _Tokenizer(msgspec.Struct):
    model: _Vocabulary


def check_convertible(source: Path) -> None:
    _read(source, CONFIG, _Config)


def convert(source: Path, target: Path) -> None:
    config = _read(source, CONFIG, _Config)
    takes_first_token = _read(source, POOLING, _Pooling).pooling_mode_cls_token
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_context_length(config.max_position_embeddings - config.first_position)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.CLS if takes_first_token else gguf.PoolingType.MEAN)
    writer.add_token_type_count(config.type_vocab_size)
    add_vocabulary = _add_byte_pairs if config.model_type == "roberta" else _add_word_pieces
    add_vocabulary(writer, _read(source, TOKENIZER, _Tokenizer).model)
    _add_weights(writer, config, source / WEIGHTS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read(source: Path, name: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode((source / name).read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise VinvError(
            f"vinv converts only BERT and RoBERTa models, and this one's {name} differs: {error}.",
            "Set `search.model` to a GGUF file of it: OWNER/REPO/FILE.gguf, or a path.",
        ) from error


def _add_word_pieces(writer: gguf.GGUFWriter, vocabulary: _Vocabulary) -> None:
    def respell(token: str) -> str:
        """llama.cpp marks the pieces that start a word, where BERT marks those that do not."""
        if token.startswith("[") and token.endswith("]"):
            return token
        return token[2:] if token.startswith("##") else f"\u2581{token}"

    ids = vocabulary.vocab
    writer.add_tokenizer_model("bert")
    writer.add_token_list([respell(token) for token in sorted(ids, key=ids.__getitem__)])
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])


def _add_byte_pairs(writer: gguf.GGUFWriter, vocabulary: _Vocabulary) -> None:
    ids = vocabulary.vocab
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(ids, key=ids.__getitem__))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in vocabulary.merges])
    writer.add_bos_token_id(ids["<s>"])
    writer.add_eos_token_id(ids["</s>"])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def _add_weights(writer: gguf.GGUFWriter, config: _Config, path: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    try:
        tensors = safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise VinvError(f"{path} is damaged ({error}).", "Delete it and fetch it again.") from error
    for original, tensor in sorted(tensors):
        original = original.removeprefix(f"{config.model_type}.")
        name = names.get_name(original, try_suffixes=(".weight", ".bias"))
        if name is None or original.startswith("pooler."):
            continue
        stored = gguf.GGMLQuantizationType[tensor["dtype"]]
        weights = gguf.dequantize(np.frombuffer(tensor["data"], np.uint8), stored)
        weights = weights.astype(np.float32).reshape(tensor["shape"])
        if name == "position_embd.weight":
            writer.add_tensor(name, weights[config.first_position :])
        elif weights.ndim == 2 and name != "token_types.weight":
            eight_bit = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(weights, eight_bit), raw_dtype=eight_bit)
        else:
            writer.add_tensor(name, weights)
