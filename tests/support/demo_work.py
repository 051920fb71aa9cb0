"""A change worth reviewing, for the demo."""

from thurbox.git.diff import CONTEXT, DiffLine
from thurbox.ops.review.comments import comment_on_diff

PRICING = '''\
"""Prices, discounts and totals."""

from dataclasses import dataclass
from decimal import Decimal

VAT = Decimal("0.21")


@dataclass
class Line:
    sku: str
    price: Decimal
    quantity: int = 1

    def total(self) -> Decimal:
        return self.price * self.quantity


def total(lines: list[Line], discount: int = 0) -> Decimal:
    net = sum(line.total() for line in lines)
    net -= net * discount / 100
    return round(net * (1 + VAT), 2)
'''
EDITS = {
    "import Decimal": "import ROUND_HALF_UP, Decimal",
    '"0.21")\n': '"0.21")\nCENT = Decimal("0.01")\n',
    "def total(self)": "def total(self, discount: int = 0)",
    "return self.price * self.quantity": """\
net = self.price * self.quantity * (100 - discount) / 100
        # An invoice shows each line, so each is rounded by itself.
        return (net * (1 + VAT)).quantize(CENT, ROUND_HALF_UP)""",
    PRICING[
        PRICING.index("    net = sum") :
    ]: "    return sum(line.total(discount) for line in lines)\n",
}
TEST = """\
from decimal import Decimal

from shop.pricing import Line, total


def test_each_line_is_rounded():
    assert total([Line("tea", Decimal("0.99"))] * 3) == Decimal("3.60")
"""
BASE_FILES = {
    "shop/pricing.py": PRICING,
    ".thurbox.toml": 'auto_check = true\ncheck = "test -s tests/test_pricing.py"\n',
}


def add_work(world, session):
    """To a session whose repository began with BASE_FILES."""
    edited = PRICING
    for old, new in EDITS.items():
        edited = edited.replace(old, new)
    world.local.write(f"{session.cwd}/shop/pricing.py", edited)
    world.local.write(f"{session.cwd}/tests/test_pricing.py", TEST)
    number, text = next((n, t) for n, t in enumerate(edited.split("\n"), 1) if "quantize" in t)
    question = "Does the accounting export round half up too?"
    comment_on_diff(session.id, "shop/pricing.py", [DiffLine(CONTEXT, 0, number, text)], question)
