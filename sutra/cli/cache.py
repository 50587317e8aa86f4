"""`sutra cache`."""

from typing import Annotated, Literal

from typer import Argument

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra_runtime.core import cache
from sutra_runtime.substrate.embedding_cache import FILE_NAME, EmbeddingCache

app = flags.new_app()


@app.command("cache")
def command(action: Annotated[Literal["show", "clear"], Argument()] = "show") -> None:
    """Show or clear the cached embeddings and indexes. Downloaded models are left alone."""
    if action == "clear":
        cache.clear()
        err(f"cleared {cache.root()}")
        return
    out(str(cache.root()))
    total = 0
    for folder in cache.folders():
        size = sum(file.stat().st_size for file in folder.iterdir())
        texts = EmbeddingCache(folder).count() if (folder / FILE_NAME).exists() else 0
        indexes = len([*folder.glob("*.hnsw")])
        out(f"{size / 1e6:10,.1f} MB {texts:11,} texts {indexes:3} indexes  {folder.name[:-33]}")
        total += size
    out(f"{total / 1e6:10,.1f} MB in all")
