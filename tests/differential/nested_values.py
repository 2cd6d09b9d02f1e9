"""The ways in which a generated action makes a record with a `title`, and another looks inside."""

from typing import NamedTuple

CLASSES = """\
@dataclass
class Card:
    title: str
    size: int = 1


class Row(TypedDict):
    title: str


class Reply(BaseModel):
    title: str
    note: str | None = None"""
# Every text that generated code can tell from the others.
TEXTS = ('{"title": "a"}', '{"title": "a", "note": "b"}')


class Record(NamedTuple):
    """`made` is an expression on `text`. `title` leads from the record to that field."""

    made: str
    title: str


REPLY = Record("Reply.model_validate_json(text)", ".title")
PLAIN = Record('{"title": text, "size": 1}', '["title"]')
RECORDS = (
    PLAIN,
    REPLY,
    Record("dict(title=text)", '["title"]'),
    Record('{**{"size": 1}, "title": text}', '["title"]'),
    Record('{"head": {"title": text}}', '["head"]["title"]'),
    Record('{"card": Card(text)}', '["card"].title'),
    Record('[{"title": text}, {"title": "second"}]', '[-1]["title"]'),
    Record('[{"title": word} for word in text.split(":")]', '[0]["title"]'),
    Record("Card(text)", ".title"),
    Record("[Card(title=text, size=2)]", "[0].title"),
    Record("Row(title=text)", '["title"]'),
    Record("Reply.model_validate(json.loads(text))", ".title"),
    Record("Reply.model_validate_json(text).model_dump()", '["title"]'),
)
# Uses of the optional field of `ticket`, a reply.
CAREFUL_USES = (
    'ticket.note.upper() if ticket.note else ""',
    '(ticket.note or "").upper()',
    "ticket.note is not None and len(ticket.note)",
    'f"{ticket.note}"',
)
CARELESS_USES = (
    "ticket.note.upper()",
    "len(ticket.note)",
    'ticket.note[:3] if ticket.title else ""',
)
