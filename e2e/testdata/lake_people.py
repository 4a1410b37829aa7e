"""Makes up people, and spells their identities in the many ways that people and programs do."""
import itertools
import random
import unicodedata
import uuid
from dataclasses import dataclass, field

from lake_traces import traces

# People come in blocks of this many. A person's place in the block decides what is special about them.
BLOCK = 30
FIRST_NAMES = ["Ana", "Ben", "Chloé", "Dev", "Eun", "Femi", "Gus", "Hana"]
NO_REPLY = "noreply@example.com"
NO_PHONE = ["n/a", "000-000-0000"]


@dataclass(frozen=True)
class Phone:
    country: str
    # What is dialled first within the country.
    trunk: str
    groups: tuple[str, ...]

    def spellings(self) -> list[str]:
        digits, spaced = "".join(self.groups), " ".join(self.groups)
        area, rest = self.trunk + self.groups[0], self.groups[1:]
        return [f"+{self.country} {spaced}", f"+{self.country}{digits}", f"00{self.country} {spaced}",
                self.trunk + spaced, self.trunk + digits, f"({area}) {'-'.join(rest)}", ".".join([area, *rest]),
                f"+{self.country} ({self.trunk}){spaced}" if self.trunk else f"1-{'-'.join(self.groups)}",
                f"+{self.country} {spaced}".translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")),
                f"+{self.country}-{digits}".translate(str.maketrans("0123456789", "０１２３４５６７８９"))]


@dataclass
class Person:
    number: int
    first_name: str
    # The surname and the street are words that nobody else has, but for a housemate's street.
    surname: str
    street: str
    user_id: uuid.UUID
    loyalty: str
    # The email and the phone in their customer row. A placeholder stands there for one that is None.
    email: str | None
    phone: Phone | None
    work_email: str
    spare_email: str
    mobile: Phone
    earlier_email: str | None = None
    earlier_phone: Phone | None = None
    placeholder: str | None = None
    # The number of the first of their household.
    home: int = 0
    # Their emails and phones that someone else has, or had.
    shared: list[str | Phone] = field(default_factory=list)
    doubt: str = ""

    @property
    def customer_id(self) -> int:
        return 1001 + self.number

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.surname}"

    def emails(self) -> list[str]:
        return [email for email in (self.email, self.earlier_email, self.work_email, self.spare_email) if email]

    def phones(self) -> list[Phone]:
        return [phone for phone in (self.phone, self.earlier_phone, self.mobile) if phone]

    def own_emails(self) -> list[str]:
        return [email for email in self.emails() if email not in self.shared]

    def own_phones(self) -> list[Phone]:
        return [phone for phone in self.phones() if phone not in self.shared]

    def traces(self) -> set[str]:
        phones = [spelling for phone in self.phones() for spelling in phone.spellings()]
        return {self.user_id.hex, self.loyalty.lower(), *(email.casefold() for email in self.emails()),
                *traces("\n".join([self.surname, self.street, *phones]))}


def make_people(rng: random.Random, count: int) -> list[Person]:
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ("".join(syllables[n // 70**i % 70] for i in range(5)) for n in rng.sample(range(70**5), 7 * count))
    # Each number has neighbours that differ in the last digit.
    phones = (phone for line in map("{:04}".format, itertools.count(100)) for phone in (
        Phone("44", "0", ("20", "7946", line)), Phone("1", "", ("202", "555", line)),
        Phone("49", "0", ("30", "2312", line)), Phone("33", "0", ("1", "99", "00", line[:2], line[2:]))))

    def email() -> str:
        start = rng.choice(["", "", "", "a.", "j_", "zoë.", "groß."])
        return f"{start}{next(words)}@{rng.choice(['example.com', 'example.com', 'example.org', 'bücher.example'])}"

    people = [Person(number, rng.choice(FIRST_NAMES), next(words).title(),
                     f"{rng.randrange(1, 99)} {next(words).title()} Road", uuid.UUID(int=rng.getrandbits(128), version=4),
                     f"LY-{70_000_000 + 7 * number}", email(), next(phones), email(), email(), next(phones), home=number)
              for number in range(count)]
    for start in range(0, count - BLOCK + 1, BLOCK):
        block = people[start:start + BLOCK]
        block[1].phone, block[1].street, block[1].home = block[0].phone, block[0].street, block[0].home
        for person in block[0:2]:
            person.shared, person.doubt = [block[0].phone], "a household's phone"
        block[2].earlier_email = block[3].email
        for person in block[2:4]:
            person.shared, person.doubt = [block[3].email], "a recycled address"
        for person, placeholder in zip(block[4:6], NO_PHONE):
            person.phone, person.placeholder, person.doubt = None, placeholder, "a placeholder"
        block[6].email, block[6].placeholder, block[6].doubt = None, NO_REPLY, "a placeholder"
        block[7].email = f"{next(words)}@example.com"
        block[8].email = f"o'{block[7].email}"
        for person in block[9:13]:
            person.earlier_email = email()
        for person in block[12:14]:
            person.earlier_phone = next(phones)
    return people


class Speller:
    """Picks a spelling at random. With pasted=True it may have what copying from elsewhere adds."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def email(self, email: str, pasted: bool = True) -> str:
        spellings = [email, email, email.upper(), email.capitalize(), unicodedata.normalize("NFD", email),
                     email.replace("bücher", "xn--bcher-kva")]
        if pasted:
            spellings += [f" {email} ", f"\u200b{email}", f"Customer <{email}>", f"mailto:{email}", f"{email}."]
        return self.rng.choice(spellings)

    def phone(self, phone: Phone, pasted: bool = True) -> str:
        spelling = self.rng.choice(phone.spellings())
        return f"\u202a{spelling}\u202c" if pasted and self.rng.random() < 0.1 else spelling

    def customer_id(self, person: Person) -> str:
        return self.rng.choice(["{}", "{}.0", "{:06}", " {} "]).format(person.customer_id)

    def user_id(self, person: Person) -> str:
        value = person.user_id
        return self.rng.choice([str(value), str(value).upper(), value.hex, f"{{{value}}}", value.urn])

    def loyalty(self, person: Person) -> str:
        return self.rng.choice(["{}", "{}", " {} ", "{}\u200b"]).format(person.loyalty)
