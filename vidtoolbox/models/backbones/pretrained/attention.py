"""Attention for transformers' networks. On a CPU without AMX, torch's own is no quicker in bfloat16 than in float32."""

from typing import Any

import torch
from torch import Tensor

NAME = "vidtoolbox"
_SCORES_AT_ONCE = 1 << 22


def register() -> None:
    from transformers import AttentionInterface, AttentionMaskInterface

    AttentionInterface.register(NAME, _attention)
    AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **settings: Any) -> Any:
    """From (batch, heads, tokens, channels) to (batch, tokens, heads, channels)."""
    is_slow = query.dtype == torch.bfloat16 and query.is_cpu and not torch.cpu._is_amx_tile_supported()
    if not is_slow or mask is not None or query.requires_grad:
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        return sdpa_attention_forward(module, query, key, value, mask, **settings)
    scaled = query * (settings.get("scaling") or query.shape[3] ** -0.5)
    heads = max(_SCORES_AT_ONCE // (query.shape[2] * key.shape[2]), 1)
    groups = zip(*(values.flatten(0, 1).split(heads) for values in (scaled, key, value)))
    mixed = torch.cat([(queries @ keys.mT).softmax(dim=2) @ values for queries, keys, values in groups])
    return mixed.unflatten(0, query.shape[:2]).transpose(1, 2).contiguous(), None
