"""Which field of a config.json was probably meant."""

from collections.abc import Iterable

# What published configs call the same setting.
_SYNONYMS = (
    "hidden_size n_embd d_model dim embed_dim hidden_dim n_embed width",
    "num_hidden_layers n_layer n_layers num_layers depth num_blocks encoder_layers",
    "num_attention_heads n_head n_heads num_heads encoder_attention_heads",
    "num_key_value_heads n_kv_heads num_kv_heads n_head_kv multi_query_group_num",
    "intermediate_size n_inner d_ff ffn_dim ffn_hidden_size hidden_dim encoder_ffn_dim",
    "max_position_embeddings n_positions n_ctx max_seq_len seq_length max_sequence_length",
    "layer_norm_eps layer_norm_epsilon rms_norm_eps norm_eps layernorm_epsilon eps",
    "hidden_act activation_function activation hidden_activation",
    "vocab_size n_vocab padded_vocab_size",
    "head_dim d_kv kv_channels",
)


def likely_name(wanted: str, unused: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # only a failure pays for the import

    offered = list(unused)
    alike = [name for group in map(str.split, _SYNONYMS) if wanted in group for name in group if name in offered]
    alike += [name for name in offered if f"_{wanted}_" in f"_{name}_"]
    return next(iter(alike or get_close_matches(wanted, offered, 1, 0.75)), None)
