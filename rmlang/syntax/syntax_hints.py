"""Hints for syntax errors that come from the habits of other languages."""

import re
from typing import NamedTuple

from rmlang.diagnostics import did_you_mean, spell_names


class _Hint(NamedTuple):
    """A hint, with the patterns that the text around a syntax error must match to get it."""

    before: str  # how the statement ends before the faulty token
    after: str  # how the line goes on from it
    text: str
    expecting: str = ""  # a token that would have fitted
    beside: str = ""  # a keyword that starts statements in the same block


_OUTCOME_OF_EDGE = "an outcome of an edge"  # stands among the starters of their block
COMMENT_HINT = "a comment starts with `#`"
_QUOTES = 'text and cell characters take straight double quotes: `"A"`'
_VARIABLE = "write `var x: 0..9`, `var key: bool` or `var place: {hall, lab}`"
_TEMPORAL = "LTL's F, G, X and U are written `eventually`, `always`, `next` and `until`"
_SYMBOLS = "LTL's `<>` or ◇ is written `eventually`, `[]` or □ `always`, and ○ `next`"
_PAYING = "only a machine pays: give the world a label, and the machine an edge on it"
_NUMBERED = "a name starts with a letter; for numbers, write `states s[0..3]` or `var x: 0..3`"
_PRIME = "an update names the next value with a prime and one `=`: `x' = x + 1`"
_OUTCOMES = "write each outcome as `0.7: x' = 1`, on its own line or after a `;`"
_OBJECTIVE = "write `objective average`, `objective discounted 0.9` or `objective total`"
_WITH = "an update follows `with`, and names the next value with a prime: `with n' = n + 1`"
_AN_UPDATE = r"\{|(do|set|then)\b|,?\s*\w+\s*['+*/:-]\s*=|\w+\s*=(?!=)|[-+*]="
_WHEN = "labels follow `on`, and variables `when`: `on apple when n < 3`, or `on true when n < 3`"
_CLAUSES = "an edge reads `FROM -> TO on GUARD when CONDITION with UPDATES reward R`, in that order"
_SUM = "machines are combined by `+`: `machine Both = First + Second`"
_CHANCES = "an edge with chances reads `fetching -> { 0.9: carrying;  else: stay } on coffee`"
_BRANCH = "write each outcome as `0.9: TO with UPDATES reward R`, on its own line or after a `;`"
_GUARD_LAST = "the guard follows the braces: `fetching -> { 0.9: carrying;  else: stay } on coffee`"
_EDGE = "an edge reads `FROM -> TO on GUARD`, or `FROM -> TO otherwise`"

# The first that matches is shown.
_HINTS = (
    _Hint(r"^", r"--|%", COMMENT_HINT),
    _Hint(r"", r"//|/\*", COMMENT_HINT),
    _Hint(r"", r"[“”„«»]", _QUOTES),
    _Hint(r"^machine\s+\w+\s*=.*", r"", _SUM),
    _Hint(r"\w", r"[’′´`‘]", "a prime is the straight `'`"),
    _Hint(r"", r"[’‘`]|'[^']*'", _QUOTES, "NUMBER"),
    _Hint(r"", r"[’‘`']", _QUOTES, "STRING"),
    _Hint(r"", "[\u200b-\u200f\u2060\ufeff\xad]", "it is invisible: retype the line"),
    _Hint(r"", r"[−–—]", "a minus is the plain `-`"),
    _Hint(r"", r"[≤≥≠]", "write `<=`, `>=` or `!=`"),
    _Hint(r"", r"[×·÷]", "write `*` to multiply and `/` to divide"),
    _Hint(r"", r"&&|∧", "write `and`, or a single `&`"),
    _Hint(r"", r"\|\||∨", "write `or`, or a single `|`"),
    _Hint(r"", r"[~¬]", "write `not`, or `!`"),
    _Hint(r"\[\s*\]\s*", r"[\w(!<\[◇◊♢⋄]", _SYMBOLS, "until"),
    _Hint(r"", r"[◇◊♢⋄□◻☐○◯]", _SYMBOLS),
    _Hint(r"", r"<>", _SYMBOLS, "NUMBER"),
    _Hint(r"\b[FGX]+\s*", r"<>", _SYMBOLS),
    _Hint(r"", r"<>|!==", "write `!=`"),
    _Hint(r"", r"===", "write `==`"),
    _Hint(r"", r"\^", "a power is written `**`"),
    _Hint(r"", r"\?", "a choice is written `a if condition else b`"),
    _Hint(r"", r"\.\.\.|…|to\b", "a range has two dots, and includes both ends: `0..9`"),
    _Hint(r"^", r"[\d.]+\s*(->|:)", _CHANCES, beside="states"),
    _Hint(r"->\s*", r"[\d.]|[(\[]\s*[\d.]", _CHANCES, "{", "states"),
    _Hint(r"->\s*\w+\s*", r":|\d", _CHANCES, "otherwise"),
    _Hint(r"->\s*on\s+", r".*\{", _GUARD_LAST, "otherwise"),
    _Hint(r"", r"->|=>", _BRANCH, ":", _OUTCOME_OF_EDGE),
    _Hint(r"->[^{]*", r"(with\s+)?(prob|probability|chance)\b|@", _CHANCES, beside="states"),
    _Hint(r"->.*\bwith\s+(prob|probability|chance|[\d.]+)\s*", r"", _CHANCES, beside="states"),
    _Hint(r"->.*\bon\b.*", r"\{\s*([\d.]|\w+\s*:|$)", _GUARD_LAST, beside="states"),
    _Hint(r"^\w+\s*", r"on\b.*\{", _GUARD_LAST, "->", "states"),
    _Hint(r"", r"on\b|when\b", _GUARD_LAST, "_END", _OUTCOME_OF_EDGE),
    _Hint(r"->.*\bwith\b.*'\s*=.*'\s*", r"=", "separate updates with commas", beside="states"),
    _Hint(r"->.*\bwith\b[^=]*", r"", _WITH, beside="states"),
    _Hint(r"->.*\bwith\b.*,[^=]*", r"", _WITH, "'", "states"),
    _Hint(r"->.*\b(on|otherwise)\b.*", _AN_UPDATE, _WITH, beside="states"),
    _Hint(r"->.*\bon\b.*'\s*", r"=", _WITH, beside="states"),
    _Hint(r"^\w+\s*", r"'|[-+*/]=|\+\+", _WITH, beside="states"),
    _Hint(r"->\s*\S+\s*", r"when\b", _WHEN, "otherwise"),
    _Hint(r"->.*", r"(when|with)\b", _CLAUSES, beside="states"),
    _Hint(r"^(when|with)\s*", r"", "an edge stands on one line", beside="states"),
    _Hint(r"->.*\bon\b.*\bif\b.*", r"", "an edge's condition follows `when`", "else", "states"),
    _Hint(r"->.*\botherwise\s*", r"if\b", "an edge's condition follows `when`", "when"),
    _Hint(r"", r"=>|→|-|>", "an edge's arrow is `->`", "->"),
    _Hint(r"", r":", "a block stands between `{` and `}`", "{"),
    _Hint(r"", r"->", "a rule reads `on ACTION when CONDITION { OUTCOMES }`", "{", "label"),
    _Hint(r"", r"->", _OUTCOMES, ":", "stay"),
    _Hint(r"", r"if\b", "a rule's condition follows `when`", "when"),
    _Hint(r"^on\b.*\bif\b.*", r"\{", "a rule's condition follows `when`"),
    _Hint(r"", r"<->|<=>|↔", "write `(a and b) or (not a and not b)` for `a <-> b`", "until"),
    _Hint(r"", r"->|=>|→|implies\b", "write `not a or b` for `a implies b`", "until"),
    _Hint(r"(?<![\d.])\d+", r",\d+(?![\d.])(?!,\d)", "a decimal number takes a point: `0.7`"),
    _Hint(r"(^|=)\s*-?[\d.]+", r",", "a list stands in brackets: `[0.2, 0.8]`", "$END"),
    _Hint(r"\}\s*else\s+", r"if\b", "nest it: `else { if CONDITION { ... } }`"),
    _Hint(r"\d", r"%", "write a probability as a fraction of 1: `0.7`"),
    _Hint(r"\d%", r":", "write a probability as a fraction of 1: `0.7`"),
    _Hint(r"\bwith\b[^=]*", r"", _WITH, "'", _OUTCOME_OF_EDGE),
    _Hint(r"", r"", _BRANCH, beside=_OUTCOME_OF_EDGE),
    _Hint(r"(?<![\w.])[\d.]+", r"[^\W\d]|\(", "a product needs its `*`: `2 * x`", "**"),
    _Hint(r":\s*\(.*", r"=", _OUTCOMES + ", with no `( )` or `+`", beside="stay"),
    _Hint(r"^\(.*'\s*", r"=", "an update takes no parentheses: `x' = 1`", beside="stay"),
    _Hint(r"'\s*=.*'\s*", r"=", "separate updates with commas: `x' = 1, y' = 2`", beside="stay"),
    _Hint(r":.*", r":|else\b", _OUTCOMES, beside="stay"),
    _Hint(r",\s*[\d.]+\s*", r":", _OUTCOMES, beside="stay"),
    _Hint(r":\s*", r"\{", "updates take no braces: `0.7: x' = 1, y' = 2`", beside="stay"),
    _Hint(r"\bstay\s*", r",", "`stay` stands alone: variables with no update keep their values"),
    _Hint(r"^(else|otherwise)\s*", r"", "write `else: UPDATES`", beside="stay"),
    _Hint(r"", r"[-+*/:]?=", _PRIME, "'", "stay"),
    _Hint(r"'\s*", r"==|[-+*/:]=", _PRIME, beside="stay"),
    _Hint(r"^\w+'\s*==.*", r"", _PRIME, beside="stay"),
    _Hint(r"", r"reward\b", _PAYING, beside="stay"),
    _Hint(r"^reward\s*", r"", _PAYING, beside="stay"),
    _Hint(r"^", r"reward\b", _PAYING, beside="label"),
    _Hint(r"\b[FGX]+\s*", r"", _TEMPORAL, "until"),
    _Hint(r"", r"U\b", _TEMPORAL, "until"),
    _Hint(r"", r"W\b", "write `(a until b) or always a` for LTL's `a W b`", "until"),
    _Hint(r"", r"R\b", "write `not (not a until not b)` for LTL's `a R b`", "until"),
    _Hint(r"", r"mod\b", "a remainder is written `%`", "**"),
    _Hint(r"^(var|actions|states|final)\b.*", r"\d", _NUMBERED, "NAME"),
    _Hint(r"", r":=?|==", "write a single `=` here", "="),
    _Hint(r"^var\s+\w+\s*", r"\[", "a variable takes no index: declare each with its own `var`"),
    _Hint(r"^var\s+\w+\s*", r"", _VARIABLE),
    _Hint(r"^var\b.*", r"init\b", "a variable's first value follows `=`: `var x: 0..9 = 0`"),
    _Hint(r"^(actions|states|final|labels)\s*", r"[:={\[(]", "the names follow the word at once"),
    _Hint(r"^start\s*", r"[:=]", "the condition follows the word at once: `start x == 0`"),
    _Hint(r"\breward\s*", r"[:=]", "the amount follows the word at once: `reward 1`"),
    _Hint(r"^objective\b.*", r"", _OBJECTIVE, beside="objective"),
    _Hint(r"^", r"(discount|gamma)\s+[\d.]", _OBJECTIVE, beside="objective"),
    _Hint(r"", r"=", "a comparison is written `==`", "=="),
    _Hint(r"^(actions|states|final|.*labels)\b.*\s", r"\w", "put a comma between names", ","),
    _Hint(r"\w", r"-[^\W\d]", "a name holds letters, digits and `_`, but no `-`"),
    _Hint(r"->\s*", r"any\b", "only the source of an edge can be `any`"),
    _Hint(r"", r"if\b", "choose a whole edge: `if i < N { ... } else { ... }`", "otherwise"),
    _Hint(r"", r"", _EDGE, "otherwise"),
    _Hint(r"^", r"(and|or)\b|[&|*]", "to continue a line, end it with the operator"),
    _Hint(r"^", r"else\b", "`else` goes on the line of the `}` that ends its `if`"),
    _Hint(r"\}\s*", r"\w", "start the next statement on a new line, or after a `;`"),
    _Hint(r"^import\s+", r"", 'a file is named in double quotes: `import "river.rm"`'),
    _Hint(r"^test\s+", r"", 'a test is named in double quotes: `test "pays once" { ... }`'),
    _Hint(r"^(world|machine)\s*", r"\{", "give it a name: `world River { ... }`"),
    _Hint(r"^label\s+", r'"', "a label's name takes no quotes"),
)  # fmt: skip

_HOMES = {
    **dict.fromkeys(
        ("param", "require", "import", "objective", "world", "machine"), "at the top of the file"
    ),
    **dict.fromkeys(("grid", "start"), "directly in a world, outside any loop"),
    "var": "directly in a world or a machine, outside any loop",
    **dict.fromkeys(("actions", "label"), "in a world"),
    **dict.fromkeys(("states", "final", "labels", "goal"), "in a machine"),
    **dict.fromkeys(("expect", "never", "gain", "value"), "in a test"),
    "test": "at the top of the file or directly in a machine",
}
_SYNONYMS = {
    "const": "param", "module": "world", "formula": "let", "init": "start", "initial": "start",
    "terminal": "final", "include": "import", "assert": "require",
}  # fmt: skip
_NO_STATEMENTS = {"NAME", "NUMBER", "STRING", "any", "action", "not", "true", "false"}


def is_within_edge(starters: set[str]) -> bool:
    """Whether statements that begin so are the outcomes of an edge, which no keyword marks."""
    return "else" in starters and "stay" not in starters


def token_hint(before: str, after: str, expected: set[str], starters: set[str]) -> str | None:
    """The first hint that fits the text before a faulty token, and from it on."""
    if is_within_edge(starters):
        starters = starters | {_OUTCOME_OF_EDGE}
    for hint in _HINTS:
        if (
            (not hint.expecting or hint.expecting in expected)
            and (not hint.beside or hint.beside in starters)
            and re.match(hint.after, after)
            and re.search(f"(?:{hint.before})\\Z", before, re.DOTALL)
        ):
            return hint.text
    return None


def statement_hint(statement: str, starters: set[str]) -> str | None:
    """A hint for a statement whose first word is misplaced or mistyped."""
    first = re.match(r"(\w+)\s*(\S{0,2})", statement)
    if not first or first[1] in starters - {"action"} or "_END" not in starters:
        return None
    if first[2] == "->":
        return None if starters & {"states", "stay"} else "an edge belongs in a machine"
    word = first[1]
    keywords = sorted(filter(str.isalpha, starters - _NO_STATEMENTS))
    if "states" in starters and word in ("start", "init", "initial"):
        return "a machine starts in the first of its `states`"
    if word in _HOMES and not (word == "label" and "labels" in starters and "=" not in statement):
        return f"`{word}` belongs {_HOMES[word]}"
    if "stay" in starters:
        return None
    if _SYNONYMS.get(word) in starters:
        return f"did you mean `{_SYNONYMS[word]}`?"
    if first[2].startswith("="):
        return f"name a value with `let {word} = ...`, or with `param` at the top of the file"
    listed = spell_names(keywords, "or", most=len(keywords))
    fallback = f"a statement here {'is an edge, or ' * ('states' in starters)}starts with {listed}"
    return did_you_mean(word, keywords) or fallback
