"""Parses XML without entities, so that no file can expand without bound or name another."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from qroute.formats.parsing.document import Document

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# No XML attribute can have this name.
LINE = "#line"
UTF_16 = rb"(\xff\xfe|\xfe\xff)?\0?<\0"
_DECLARATION = rb"\s*<\?xml[^>]*encoding *= *['\"](?!(?i:utf-?16))([\w.-]+)"
_MAX_DEPTH = 100


def parse_xml(document: Document) -> Element:
    """The tree, with no namespace prefixes and a line number on each element."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    if declared := re.match(_DECLARATION, document.data):
        document = replace(document, encoding=document.encoding or declared[1].decode())
    elif re.match(UTF_16, document.data) and not document.encoding:
        document = replace(document, encoding="utf-16-be" if document.data[0] == 0 else "utf-16")
    parser, builder = expat.ParserCreate(), TreeBuilder()
    text = document.text.lstrip()
    skipped = document.line_at(len(document.text) - len(text)) - 1
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        line = skipped + parser.CurrentLineNumber
        if (depth := depth + 1) > _MAX_DEPTH:
            raise document.error("the XML is nested too deeply", line)
        builder.start(tag.rpartition(":")[2], attributes | {LINE: str(line)})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def doctype(_name: str, _system: str | None, _public: str | None, has_body: bool) -> None:
        if has_body:
            cause = "XML entities and other DOCTYPE declarations are not allowed"
            raise document.error(cause, skipped + parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = f"bad XML: {expat.ErrorString(error.code)}"
        unfinished = expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN
        cause += "; the file may be cut short" * cause.endswith(unfinished)
        raise document.error(cause, skipped + error.lineno) from None
    return builder.close()
