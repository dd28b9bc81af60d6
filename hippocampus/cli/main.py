"""The entry point. `load-core`, `recall` and an idle `encode` run without the slow CLI library."""

import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode and os.name != "nt":
        # In this locale a note called "café" could not be saved, or not be found from another.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    args = sys.argv[1:]
    if args[:1] == ["--workspace"] and len(args) > 2:
        os.environ["WORKSPACE"], args = args[1], args[2:]
    if args[:1] == ["load-core"] and _print_cached_core(args[1:]):
        return
    if args[:1] == ["encode"] and _answer_idle_encode(args[1:]):
        return
    import gc

    # Collections while importing, and the last one at exit, would be a fifth of a cold recall.
    gc.set_threshold(100_000)
    # Starting a pool of BLAS threads takes longer than the arithmetic that it would share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from hippocampus.cli.running import run

    status = run(args)
    gc.freeze()
    sys.exit(status)


def _print_cached_core(flags: list[str]) -> bool:
    if "THRESHOLD" in os.environ or not all(flag.startswith("--place=") for flag in flags):
        return False
    if os.environ.get("AGENT_ID") or os.environ.get("HIPPOCAMPUS_CALLER"):
        return False  # The store may be another agent's, which only the full command checks.
    from hippocampus.storage.freshness import fresh_core

    workspace = _workspace()
    return _print(fresh_core(workspace) if workspace else None)


def _answer_idle_encode(flags: list[str]) -> bool:
    if not {"--no-llm", "--json"}.issuperset(flags):
        return False
    from hippocampus.storage.idle import answer

    workspace = _workspace()
    return _print(answer(workspace, as_json="--json" in flags) if workspace else None)


def _workspace() -> str:
    """Return the workspace, if its own files are enough to answer from."""
    from hippocampus.storage.freshness import SERVER

    if not (workspace := os.environ.get("WORKSPACE")):
        from hippocampus.cli.running import default_workspace

        workspace = default_workspace()
    workspace = os.path.expanduser(workspace or "")
    # With a server, another machine may have erased or added something.
    return "" if os.path.exists(os.path.join(workspace, SERVER)) else workspace


def _print(answer: bytes | None) -> bool:
    if answer is not None:
        sys.stdout.buffer.write(answer)
    return answer is not None
