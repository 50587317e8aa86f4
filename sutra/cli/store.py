"""`sutra store`: moving data in bulk, and saying what a store holds."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sutra.cli.flags import Binding, Json, Raw, Substrate, Trust
from sutra.cli.output import err, out
from sutra.diagnostics import UsageError, one_line, reporting
from sutra.values import show, to_json
from sutra_runtime.algebra import binding as bindings
from sutra_runtime.faults import Fault
from sutra_runtime.stores.place import is_database, is_url, place_of
from sutra_runtime.substrate.space import Identity, open_identified, open_space

app = typer.Typer(help="Fill, empty or describe a store.", no_args_is_help=True)

Kind = StrEnum("Kind", ["graph", "codebook"])
Store = Annotated[str, typer.Argument(help="A file, or a postgresql:// URL.")]


@app.command("import")
def import_(
    store: Store,
    source: Annotated[str, typer.Argument(help="Triples, words, vectors, an export or a store.")],
    kind: Annotated[Kind | None, typer.Option("--as", help="What the file holds.")] = None,
    substrate: Substrate = None,
    binding: Binding = None,
    raw: Raw = False,
    trust_remote_code: Trust = False,
) -> None:
    """Add what SOURCE holds to STORE, which is made if it is not there."""
    from sutra_runtime.stores import transfer

    place = place_of(store)
    meta = transfer.describe(place)
    if is_url(source) or is_database(Path(source)):
        contents = transfer.read_store(place_of(source))
    else:
        contents = transfer.read_file(Path(source), kind)
    if not contents.edges and not contents.labels:
        raise Fault("empty", f"{place_of(source)} has nothing in it")
    usual = meta or contents
    with reporting(UsageError):
        scheme = bindings.name_of(bindings.scheme(binding or usual.binding or bindings.DEFAULT))
        if isinstance(usual.space, Identity) and not substrate and raw <= usual.space.raw:
            space = open_identified(usual.space, trust_remote_code)
        else:
            name = substrate or (usual.space if isinstance(usual.space, str) else "minilm")
            space = open_space(name, raw=raw, trust_remote_code=trust_remote_code)
    transfer.load(place, contents, space, scheme)
    err(f"imported {len(contents.edges):,} edges and {len(contents.labels):,} entries into {place}")


@app.command()
def export(
    store: Store, file: Annotated[Path, typer.Argument(help=".jsonl holds everything.")]
) -> None:
    """Write what STORE holds to FILE: .jsonl, or .tsv or .csv for edges, or .txt for labels."""
    from sutra_runtime.stores import transfer

    if is_database(file):
        raise Fault("usage", f"{file} is a database", "add to a store with `sutra store import`")
    transfer.write_file(file, transfer.read_store(place_of(store)))


@app.command()
def info(store: Store, json: Json = False) -> None:
    """Show a store's format, space and size."""
    from sutra_runtime.stores import transfer

    facts = transfer.info(place_of(store))
    lines = (
        f"{name}: {one_line(v if isinstance(v, str) else show([v])[1:-1])}".rstrip()
        for name, v in facts.items()
    )
    out(to_json(facts) if json else "\n".join(lines))
