"""What India's families draw: people, addresses and rupees."""

from collections.abc import Sequence
from dataclasses import dataclass

from viveka.authoring import Draw

_FIRST_NAMES = (
    "Aarav", "Aditi", "Aisha", "Amit", "Anand", "Anjali", "Arjun", "Asha", "Bhavna", "Chetan",
    "Deepa", "Dev", "Divya", "Farah", "Farhan", "Gauri", "Geeta", "Gurpreet", "Harish", "Imran",
    "Indira", "Ishaan", "Jaya", "Joseph", "Kabir", "Kavita", "Kiran", "Lakshmi", "Madhav",
    "Manoj", "Maria", "Meera", "Mohan", "Nandini", "Naveen", "Neha", "Nikhil", "Omkar", "Pooja",
    "Pradeep", "Priya", "Rahul", "Rekha", "Ritu", "Rohan", "Sameer", "Sana", "Sanjay", "Shreya",
    "Simran", "Sunita", "Suresh", "Tanvi", "Tenzin", "Uma", "Varun", "Vidya", "Vikram", "Yusuf",
    "Zoya",
)  # fmt: skip
_SURNAMES = (
    "Agarwal", "Ansari", "Banerjee", "Bhat", "Bora", "Chauhan", "Das", "Desai", "Dsouza",
    "Fernandes", "Ghosh", "Gill", "Gupta", "Hegde", "Iyer", "Jain", "Joshi", "Kapoor", "Khan",
    "Kulkarni", "Menon", "Mishra", "Naidu", "Nair", "Pandey", "Patel", "Pillai", "Qureshi", "Rao",
    "Reddy", "Saxena", "Sen", "Shah", "Sharma", "Singh", "Thomas", "Verma", "Yadav",
)  # fmt: skip
_HANDLES = ("mockbank", "mockpay", "mockupi")  # invented, so that no address can be anyone's
_AMOUNT_SPELLINGS = ("rs {}", "Rs {:,}", "₹{}", "₹{:,}", "Rs. {}", "{} rupees")


@dataclass(frozen=True)
class Person:
    first: str
    last: str
    vpa: str
    mobile: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"


class IndiaDraw(Draw):
    def amount(self, low: int, high: int) -> int:
        """Whole rupees, more often round than not."""
        step = self.pick([step for step in (1, 10, 50, 100, 500) if step * 4 <= high - low] or [1])
        return self.number(-(-low // step), high // step) * step

    def spelled(self, amount: int) -> str:
        return self.pick(_AMOUNT_SPELLINGS).format(amount)

    def person(self, first: str | None = None) -> Person:
        """Nobody else in the scenario has this first name, unless it is asked for."""
        first = first or self._unused(_FIRST_NAMES)
        last = self._unused(_SURNAMES)
        return Person(first, last, self.vpa(first, last), self.mobile())

    def vpa(self, *words: str) -> str:
        local = self.pick((".", "", "-")).join(words).replace(" ", "").lower()
        return f"{local}{self.pick(('', '', self.number(1, 99)))}@{self.pick(_HANDLES)}"

    def mobile(self) -> str:
        return f"555{self.digits(7)}"  # Indian mobile numbers start with 6 to 9

    def _unused(self, names: Sequence[str]) -> str:
        name = self.pick([name for name in names if name not in self._used] or names)
        self._used.add(name)
        return name
