"""The Lark grammar of `.su` files."""

from importlib.resources import files


def grammar() -> str:
    return files(__name__).joinpath("sutra.lark").read_text("utf-8")
