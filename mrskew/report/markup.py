"""Builds HTML in which any plain string is text, never markup."""

from html import escape


class Markup(str):
    """What `tag` has made, and nothing else."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """In an attribute's name, an underscore stands for a hyphen, and one at the end is dropped."""
    texts = {key: f"{it:.1f}" if isinstance(it, float) else str(it) for key, it in attributes.items()}
    pairs = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(text)}"' for key, text in texts.items())
    inner = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children if child is not None
    )
    return Markup(f"<{name}{pairs}>{inner}</{name}>")
