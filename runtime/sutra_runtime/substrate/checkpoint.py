"""Finding a model's files, and loading them safely."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime.core import cache, host
from sutra_runtime.core.hashing import fingerprint
from sutra_runtime.faults import SetupFault, listing
from sutra_runtime.substrate.encoder import Encoder
from sutra_runtime.substrate.names import Folder, Hub
from sutra_runtime.substrate.on_torch import open_encoder

# A model has one of these at its top. With only the second, its network is in a subfolder.
_MARKS = "config.json", "modules.json"


class Checkpoint(NamedTuple):
    """One fixed version of a model."""

    model: str
    revision: str  # a commit, or a fingerprint of a folder's files
    files: Path

    @property
    def is_folder(self) -> bool:
        return Path(self.model) == self.files

    def config(self) -> dict[str, Any]:
        path = self.files / _MARKS[0]
        with _explaining(self.model):
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def cache_key(self, trust_remote_code: bool) -> tuple[str, ...]:
        """What settles the numbers that it gives."""
        runs_own_code = trust_remote_code and "auto_map" in self.config()
        return self.model, self.revision, str(runs_own_code)

    def version(self) -> str:
        """What names these very weights on any machine: the commit, or a hash of the files."""
        if not self.is_folder:
            return self.revision
        digests = (f"{name} {_digest(self.files / name)}" for name in _folder_files(self.files))
        path = cache.folder("folders") / fingerprint([self.model, self.revision])
        return cache.built(path, lambda draft: draft.write_text(fingerprint(digests))).read_text()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(source: Hub | Folder, embedder: bool = True) -> Checkpoint:
    """Settle which version of a model to use. Only a model never seen before needs the network."""
    with _explaining(str(source[0])):
        if isinstance(source, Folder):
            return Checkpoint(str(source.path), _folder_revision(source.path), source.path)
        # As in sentence-transformers, a name without an owner may be one of theirs.
        is_bare = embedder and "/" not in source.repo and not source.revision
        repos = [f"sentence-transformers/{source.repo}"] * is_bare + [source.repo]
        for repo in repos:
            if files := _cached_snapshot(repo, source.revision):
                return Checkpoint(repo, files.name, files)
        for repo in repos[:-1]:
            with suppress(OSError):
                return _download_config(repo)
        return _download_config(*source)


def _folder_files(path: Path) -> list[str]:
    shown = (file for top in path.glob("[!.]*") for file in (top, *top.glob("*")))
    return sorted(file.relative_to(path).as_posix() for file in shown if file.is_file())


def _is_model(path: Path) -> bool:
    return any((path / name).is_file() for name in _MARKS)


def _folder_revision(path: Path) -> str:
    if not _is_model(path):
        raise FileNotFoundError("the folder has no config.json")
    stats = [(name, (path / name).stat()) for name in _folder_files(path)]
    return fingerprint(f"{name} {stat.st_size} {stat.st_mtime_ns}" for name, stat in stats)


def _hub_cache() -> str:
    from huggingface_hub import constants

    return constants.HF_HUB_CACHE


def _cached_snapshot(repo: str, revision: str | None) -> Path | None:
    # The hub's own lookup would take a third of a warm run to import; its layout is documented.
    home = Path(_hub_cache(), f"models--{repo.replace('/', '--')}")
    if not revision and not (home / "refs/main").is_file():
        return None
    files = home / "snapshots" / (revision or (home / "refs/main").read_text("ascii").strip())
    return files if _is_model(files) else None


def _download_config(repo: str, revision: str | None = None) -> Checkpoint:
    from huggingface_hub import hf_hub_download

    with host.quiet():
        try:
            files = Path(hf_hub_download(repo, _MARKS[0], revision=revision)).parent
        except OSError as error:
            if _http_status(error) != 404:
                raise
            files = Path(hf_hub_download(repo, _MARKS[1], revision=revision)).parent
    return Checkpoint(repo, files.name, files)


def load(checkpoint: Checkpoint, trust_remote_code: bool, prefix: str) -> Encoder:
    """Load a `SentenceTransformer` in float32, on the CPU, with all its weights."""
    with _loading(checkpoint, "AutoModel", trust_remote_code):
        return open_encoder(_load_whole(checkpoint, trust_remote_code), prefix)


@contextmanager
def _loading(checkpoint: Checkpoint, kind: str, trust_remote_code: bool) -> Iterator[None]:
    needs_trust = not trust_remote_code and _needs_own_code(checkpoint, kind)
    with _explaining(checkpoint.model), host.running_a_model(), host.quiet():
        if needs_trust:
            raise ValueError("it runs code of its own; pass --trust-remote-code to allow that")
        yield


def _needs_own_code(checkpoint: Checkpoint, kind: str) -> bool:
    """Many models still name code that transformers has since taken in, or that they left out."""
    from transformers.models.auto import modeling_auto as known

    config = checkpoint.config()
    module, _, name = str(config.get("auto_map", {}).get(kind, "")).rpartition(".")
    names = (
        known.MODEL_MAPPING_NAMES
        if kind == "AutoModel"
        else known.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    )
    if not module or not (built_in := names.get(config.get("model_type"))):
        return bool(module)
    is_elsewhere = "--" in module or not checkpoint.is_folder
    return name != built_in and (is_elsewhere or (checkpoint.files / f"{module}.py").is_file())


def _load_whole(checkpoint: Checkpoint, trust_remote_code: bool) -> Any:
    if checkpoint.is_folder:
        return _load(checkpoint, trust_remote_code, {})
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repo, revision = checkpoint.model, checkpoint.revision
    where = {"revision": revision, "cache_dir": _hub_cache()}
    if try_to_load_from_cache(repo, "modules.json", _hub_cache(), revision) is None:
        # Without this file a default pooling is used, so it must be known not to exist.
        try:
            hf_hub_download(repo, "modules.json", revision=revision)
        except OSError as error:
            if _http_status(error) != 404:
                raise
    else:
        try:
            return _load(checkpoint, trust_remote_code, {**where, "local_files_only": True})
        except OSError, TypeError, ValueError:
            pass  # only part of it was downloaded
    return _load(checkpoint, trust_remote_code, where)


def _load(checkpoint: Checkpoint, trust_remote_code: bool, where: dict[str, Any]) -> Any:
    import torch
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        checkpoint.model,
        device="cpu",
        trust_remote_code=trust_remote_code,
        revision=where.get("revision"),
        cache_folder=where.get("cache_dir"),
        local_files_only=where.get("local_files_only", False),
        model_kwargs={"dtype": torch.float32},
    )
    network = getattr(model[0], "auto_model", None)
    if network is not None and not _is_marked_as_loaded(network):
        stages = checkpoint.files / _MARKS[1]
        subfolder = json.loads(stages.read_bytes())[0]["path"] if stages.is_file() else ""
        # Missing weights are filled at random with only a log line. Only this call reports them.
        _, report = type(network).from_pretrained(
            checkpoint.model,
            config=network.config,
            subfolder=subfolder,
            output_loading_info=True,
            **where,
        )
        _insist_on_weights(report)
    return model.eval()


def _is_marked_as_loaded(network: Any) -> bool:
    """transformers marks each weight that it has read. If any has no mark, it must be asked."""
    weights = network.state_dict(keep_vars=True).items()
    return all(
        hasattr(w, "_is_hf_initialized") or name.startswith("pooler.") for name, w in weights
    )


def _insist_on_weights(report: dict[str, Any]) -> None:
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {listing(missing[:2])}")


def load_causal(
    checkpoint: Checkpoint, trust_remote_code: bool, dtype: Callable[[Any], str], trained: bool
) -> tuple[Any, Any]:
    """Load a tokenizer and its language model, in the type that `dtype` picks from the config.

    A model that sees comes with its processor in the tokenizer's place. Unless `trained`, the
    weights are random, and the same each time.
    """
    import torch
    import transformers
    from transformers import AutoConfig, AutoProcessor, AutoTokenizer

    def fetch(**where: Any) -> tuple[Any, Any]:
        where["trust_remote_code"] = trust_remote_code
        config = AutoConfig.from_pretrained(checkpoint.model, **where)
        if config.is_encoder_decoder:
            raise ValueError("it has an encoder, and only a causal language model can be probed")
        sees = (
            hasattr(config, "vision_config")
            and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        )
        kind = (
            transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
        )
        precision = getattr(torch, dtype(config.get_text_config()))
        if trained:
            network, report = kind.from_pretrained(
                checkpoint.model, dtype=precision, output_loading_info=True, **where
            )
            _insist_on_weights(report)
        else:
            with torch.random.fork_rng():
                torch.manual_seed(0)
                network = kind.from_config(
                    config, dtype=precision, trust_remote_code=trust_remote_code
                )
        if sees:
            return AutoProcessor.from_pretrained(checkpoint.model, **where), network
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.model, **where)
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what a missing vocabulary gives
            raise ValueError("it has no tokenizer")
        return tokenizer, network

    with _loading(checkpoint, "AutoModelForCausalLM", trust_remote_code):
        if checkpoint.is_folder:
            return fetch()
        where = {"revision": checkpoint.revision, "cache_dir": _hub_cache()}
        with suppress(OSError, TypeError, ValueError):  # only part of it was downloaded
            return fetch(**where, local_files_only=True)
        return fetch(**where)


@contextmanager
def _explaining(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a model's files can fail in any library, with any type
        raise SetupFault("no-model", f"cannot load the model {model}: {reason(error)}") from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _http_status(error: BaseException) -> int | None:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response.status_code for response in responses if response is not None), None)


def reason(error: BaseException) -> str:
    if (status := _http_status(error)) in (401, 403, 404):
        return f"the hub does not have it, or does not let you read it (HTTP {status})"
    if any(type(cause).__name__ == "LocalEntryNotFoundError" for cause in _causes(error)):
        return "it is not downloaded, and the hub cannot be reached"
    return str(error).strip().partition("\n")[0] or type(error).__name__
