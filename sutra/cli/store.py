"""`sutra store`: moving data in bulk, and saying what a store holds."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.core.diagnostics import UsageError, one_line, reporting
from sutra.values.kinds import show_item, to_json
from sutra_runtime.algebra import binding as bindings
from sutra_runtime.faults import Fault
from sutra_runtime.stores import transfer
from sutra_runtime.stores.contents import read_file, write_file
from sutra_runtime.stores.location import is_database, is_url, location_of
from sutra_runtime.substrate import names
from sutra_runtime.substrate.external import KnownSpace
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.space import Space, open_identified, open_space

app = flags.new_app(
    name="store", help="Fill, copy or describe a store: a file, or a postgresql:// URL."
)


@app.command("import")
def import_(
    store: str,
    source: str,
    kind: Annotated[
        Literal["graph", "codebook"] | None, Option("--as", help="What the file holds.")
    ] = None,
    substrate: flags.Substrate = None,
    binding: flags.Binding = None,
    raw: flags.Raw = False,
    trust_remote_code: flags.Trust = False,
) -> None:
    """Add SOURCE (triples, words, vectors, an export or a store) to STORE, which may be new."""
    location = location_of(store)
    meta = transfer.describe(location)
    if is_url(source) or is_database(Path(source)):
        contents = transfer.read_store(location_of(source))
    else:
        contents = read_file(Path(source), kind)
    if not contents.edges and not contents.labels:
        raise Fault("empty", f"{location_of(source)} has nothing in it")
    usual = meta or contents
    with reporting(UsageError):
        scheme = bindings.name_of(bindings.scheme(binding or usual.binding or bindings.DEFAULT))
        space: Space
        if isinstance(usual.space, Identity) and not substrate and raw <= usual.space.raw:
            is_own = usual.space.model.startswith(names.VECTORS)
            space = (
                KnownSpace(usual.space)
                if is_own
                else open_identified(usual.space, trust_remote_code)
            )
        else:
            name = substrate or (usual.space if isinstance(usual.space, str) else names.DEFAULT)
            space = open_space(
                name, raw=raw, trust_remote_code=trust_remote_code, may_send=bool(substrate)
            )
    transfer.load(location, contents, space, scheme)
    edges, entries = len(contents.edges), len(contents.labels)
    err(f"imported {edges:,} edges and {entries:,} entries into {location}")


@app.command()
def export(store: str, file: Path) -> None:
    """Write what STORE holds to FILE: .jsonl, or .tsv or .csv for edges, or .txt for labels."""
    if is_database(file):
        raise Fault("usage", f"{file} is a database", "add to a store with `sutra store import`")
    contents = transfer.read_store(location := location_of(store))
    write_file(file, contents, location.path.stat().st_mode if location.path else 0o600)


@app.command()
def info(store: str, json: flags.Json = False) -> None:
    """Show a store's format, space and size."""
    facts = transfer.info(location_of(store))
    lines = (
        f"{name}: {one_line(v if isinstance(v, str) else show_item(v))}".rstrip()
        for name, v in facts.items()
    )
    out(to_json(facts) if json else "\n".join(lines))
