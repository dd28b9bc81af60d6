"""What the owner can set in `memory/hippocampus/config.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

DeciderName = Literal["auto", "rules", "litellm", "host", "agent"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    standalone: bool = False
    agent: str = "main"
    state_dir: str = ""
    host_command: str = ""
    owners: tuple[str, ...] = ()
    share_core: bool = False
    # The host's other agents that use this store. Their grants say what they may do.
    shared_with: tuple[str, ...] = ()
    decider: DeciderName = "auto"
    model: str = ""
    api_base: str = ""
    api_key_env: str = ""
    daily_calls: Annotated[int, Meta(ge=0)] = 48
    batch_signals: Annotated[int, Meta(ge=1, le=200)] = 30
    # The host's model takes its prompt in argv, which Windows caps at 32,767 characters.
    batch_chars: Annotated[int, Meta(ge=200, le=16_000)] = 8_000
    model_timeout: Annotated[float, Meta(gt=0, le=1_000_000)] = 120.0
    core_chars: Annotated[int, Meta(ge=500, le=100_000)] = 6_000
    inject_results: Annotated[int, Meta(ge=0, le=200)] = 30
    inject_chars: Annotated[int, Meta(ge=200, le=20_000)] = 1_000
    handover: bool = True
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    # For search, when most of what the owner says is not in English.
    multilingual_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailment_model: str = "cross-encoder/nli-MiniLM2-L6-H768"
    models_dir: str = ""
    # Folders of transcripts that the encoding job reads.
    sources: tuple[str, ...] = ()
    # The ids of the host's cron jobs that get the owner's memory, and "heartbeat".
    jobs: tuple[str, ...] = ()

    @property
    def uses_litellm(self) -> bool:
        return self.decider == "litellm" or (self.decider == "auto" and bool(self.model))
