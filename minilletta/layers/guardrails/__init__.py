"""v0.8: some things must never be committed, and some only with the owner's consent."""

from minilletta.layers.guardrails.layer import Guardrails

__all__ = ["Guardrails"]
