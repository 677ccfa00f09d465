"""What makes memory durable and quick. A learner can use these names without reading further."""

from minilletta.lazy import on_demand

_HOMES = {
    "agent_file": "Block",
    "files": "INDEX Files Tier TierOf field is_skill_entry is_text normalised not_deferred split",
    "git": "AGENT REFLECTOR USER Author GitError",
    "log": "Conversation",
    "repository": "Change Refused Repository",
    "compactions": "Cause Stats record_compaction last_compaction",
    "validation": (
        "LIMITS_FILE Limits Problem Validator core_characters file_problems limits_in matches_glob"
    ),
    "editor": "Editor",
    "prompts": "CachedPrompt hash_of send_updates start_prompt usable_prompt cached_prompt",
    "install": "open_memory",
    "reflections": "Run Runner Schedule note_compaction reflection_state",
    "slices": "Slices",
    "merge": "Conflict merge_files",
    "worktree": "BRANCH",
    "pulling": "pull",
    "merge_lines": "Keep",
    "remote": "Remote",
    "syncing": (
        "Dispute LastSync Overtaken Result Status SyncLog Unreachable distance fetched_branches"
    ),
    "credentials": "LABELLED Secret could_be issued_secrets",
    "names": "folded",
    "held": "Approvals",
    "editing": "with_file",
    "history": "Commit",
    "index": "Index",
    "hits": "best_first check_search",
    "removals": "check_is_news removed_lines without_removed",
    "erasures": "holds_erased",
    "erasing_remotely": "Paused fetch_with_care",
}
__all__ = [name for names in _HOMES.values() for name in names.split()]
__getattr__ = on_demand(__name__, _HOMES)
