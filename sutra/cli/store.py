"""`sutra store`: moving data in bulk, and saying what a store holds."""

from pathlib import Path

import click

from sutra.cli import flags
from sutra.cli.output import err, out
from sutra.diagnostics import UsageError, one_line, reporting
from sutra.values import show_item, to_json
from sutra_runtime.algebra import binding as bindings
from sutra_runtime.faults import Fault
from sutra_runtime.stores import transfer
from sutra_runtime.stores.contents import read_file, write_file
from sutra_runtime.stores.place import is_database, is_url, place_of
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import Identity, open_identified, open_space


@click.group()
def command() -> None:
    """Fill, copy or describe a store: a file, or a postgresql:// URL."""


@command.command("import")
@click.argument("store")
@click.argument("source")
@click.option("--as", "kind", type=click.Choice(["graph", "codebook"]), help="What the file holds.")
@flags.substrate
@flags.binding
@flags.raw
@flags.trust
def import_(
    store: str,
    source: str,
    kind: str | None,
    substrate: str | None,
    binding: str | None,
    raw: bool,
    trust_remote_code: bool,
) -> None:
    """Add SOURCE (triples, words, vectors, an export or a store) to STORE, which may be new."""
    place = place_of(store)
    meta = transfer.describe(place)
    if is_url(source) or is_database(Path(source)):
        contents = transfer.read_store(place_of(source))
    else:
        contents = read_file(Path(source), kind)
    if not contents.edges and not contents.labels:
        raise Fault("empty", f"{place_of(source)} has nothing in it")
    usual = meta or contents
    with reporting(UsageError):
        scheme = bindings.name_of(bindings.scheme(binding or usual.binding or bindings.DEFAULT))
        if isinstance(usual.space, Identity) and not substrate and raw <= usual.space.raw:
            space = open_identified(usual.space, trust_remote_code)
        else:
            name = substrate or (usual.space if isinstance(usual.space, str) else names.DEFAULT)
            space = open_space(name, raw=raw, trust_remote_code=trust_remote_code)
    transfer.load(place, contents, space, scheme)
    err(f"imported {len(contents.edges):,} edges and {len(contents.labels):,} entries into {place}")


@command.command()
@click.argument("store")
@click.argument("file", type=flags.PATH)
def export(store: str, file: Path) -> None:
    """Write what STORE holds to FILE: .jsonl, or .tsv or .csv for edges, or .txt for labels."""
    if is_database(file):
        raise Fault("usage", f"{file} is a database", "add to a store with `sutra store import`")
    contents = transfer.read_store(place := place_of(store))
    write_file(file, contents, place.path.stat().st_mode if place.path else 0o600)


@command.command()
@click.argument("store")
@flags.json
def info(store: str, json: bool) -> None:
    """Show a store's format, space and size."""
    facts = transfer.info(place_of(store))
    lines = (
        f"{name}: {one_line(v if isinstance(v, str) else show_item(v))}".rstrip()
        for name, v in facts.items()
    )
    out(to_json(facts) if json else "\n".join(lines))
