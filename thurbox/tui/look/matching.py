"""Fuzzy matching for the pickers, in time linear in the text."""

from thurbox.tui.look.styled import Part


def match(query: str, text: str) -> tuple[int, frozenset[int]] | None:
    """How well `text` fits (lower is better) and which characters did, or None if it does not."""
    folded = text.lower()
    if query.strip().lower() == folded:
        return -1, frozenset(range(len(text)))
    penalty = 0
    found: set[int] = set()
    for word in query.lower().split():
        if (start := folded.find(word)) >= 0:
            penalty += 0 if start == 0 else 2 if folded[start - 1].isalnum() else 1
            found.update(range(start, start + len(word)))
            continue
        at = -1
        for letter in word:
            if (following := folded.find(letter, at + 1)) < 0:
                return None
            penalty += 3 * (following != at + 1)
            found.add(at := following)
    return penalty, frozenset(found)


def highlighted(text: str, positions: frozenset[int], style: str, plain: str = "") -> list[Part]:
    parts: list[Part] = []
    for index, letter in enumerate(text):
        letter_style = style if index in positions else plain
        if parts and parts[-1].style == letter_style:
            parts[-1] = Part(parts[-1].text + letter, letter_style)
        else:
            parts.append(Part(letter, letter_style))
    return parts
