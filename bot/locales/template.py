"""Extracts the translatable messages into `messages.pot`, and updates the catalogues from it.

`make messages` runs this as `python -m bot.locales.template`.
"""

from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

from bot.locales.catalogues import read_catalogue

DIRECTORY = Path(__file__).parent
TEMPLATE = DIRECTORY / "messages.pot"
_KEYWORDS = {"t": None, "translatable": None, "ngettext": (1, 2), "pgettext": ((1, "c"), 2)}
_HEADER = "# Everything that Gentle Rain says in Discord. See docs/translating.md."


def extract_messages() -> Catalog:
    """Return a catalogue of every translatable message in `bot`.

    Locations have no line numbers, so moving code within a file doesn't change the template.
    """
    template = Catalog(project="Gentle Rain", version="", header_comment=_HEADER, fuzzy=False)
    for file, _, text, comments, context in extract_from_dir(
        DIRECTORY.parent,
        keywords=_KEYWORDS,
        comment_tags=["Translators:"],
        strip_comment_tags=True,
    ):
        message = template.add(
            text, locations=[(f"bot/{file}", 0)], auto_comments=comments, context=context
        )
        message.flags.discard("python-format")  # a % is only ever a per cent sign
    return template


def save_catalogue(catalogue: Catalog, path: Path) -> None:
    buffer = BytesIO()
    write_po(buffer, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
    # Babel fills these headers with placeholders and the current time, which changes on every run.
    unused_headers = (
        b'"Report-Msgid',
        b'"POT-Creation',
        b'"PO-Revision',
        b'"Last-Tr',
        b'"Language-Team',
    )
    kept_lines = (
        line for line in buffer.getvalue().splitlines() if not line.startswith(unused_headers)
    )
    path.write_bytes(b"\n".join(kept_lines).rstrip() + b"\n")


def main() -> None:
    template = extract_messages()
    save_catalogue(template, TEMPLATE)
    for path in sorted(DIRECTORY.glob("*.po")):
        catalogue = read_catalogue(path)
        catalogue.update(template)
        save_catalogue(catalogue, path)
        translated_count = sum(1 for m in catalogue if m.id and not m.fuzzy and any(m.string or ()))
        print(f"{path.name}: {translated_count} of {len(template)} translated")


if __name__ == "__main__":
    main()
