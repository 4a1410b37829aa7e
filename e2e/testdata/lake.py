"""lake.py FOLDER PEOPLE ASKED [SEED]: writes a shop's lake as other engines and careless typists would leave it.

All of a person's rows can be reached from any of their identities, except those under a value that someone else has
too. lake_truth.Lake says what is put in the folder.
"""
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from lake_people import BLOCK, NO_PHONE, NO_REPLY, Person, Phone, Speller, make_people
from lake_truth import Cells, Claim, Lake, Question

CUSTOMER_KEY = "crm.customers.customer_id"


def own(person: Person) -> Claim:
    return Claim(person.number, "delete")


def plain(person: Person, value: str | Phone | None) -> str | None:
    """An email or a phone as a tidy system stores it, or the person's placeholder for one that they lack."""
    return value.spellings()[0] if isinstance(value, Phone) else value or person.placeholder


class Shop(Lake):
    def __init__(self, root: Path, people: int, seed: int) -> None:
        super().__init__(root)
        self.rng = random.Random(seed)
        self.spell = Speller(self.rng)
        self.people = make_people(self.rng, people)
        for person in self.people:
            self.has(person.number, person.traces())

    def some(self, share: float) -> list[Person]:
        """People at random, some of them several times."""
        return self.rng.choices(self.people, k=int(share * len(self.people)))

    def pairs(self, share: float) -> Iterator[list[Person]]:
        return (self.rng.sample(self.people, 2) for _ in self.some(share))

    def any_email(self, person: Person, pasted: bool = True) -> str:
        return self.spell.email(self.rng.choice(person.own_emails()), pasted)

    def any_phone(self, person: Person, pasted: bool = True) -> str:
        return self.spell.phone(self.rng.choice(person.own_phones()), pasted)

    def prose(self, column: str, about: Person) -> tuple[Claim, str]:
        """Text that mentions a person, beside things that only look like someone."""
        said = self.rng.choice([self.any_email, self.any_phone])(about, pasted=False)
        sentence = self.rng.choice(["Please reach {} today.", "Passed on to {}.", "Contact: {}, not urgent",
                                    "My friend ({}) told me", "cc <{}>; thanks", 'They wrote "{}" on the form'])
        other = self.rng.choice(self.people)
        near_miss = self.rng.choice([f"d'{other.work_email}", f"{other.work_email}.au", f"old.{other.work_email}",
                                     f"{other.customer_id} items"])
        return Claim(about.number, "mention", (column,), said), f"{sentence.format(said)} See also {near_miss} there"

    def customers(self) -> None:
        """The customers, whose earlier emails and phones are only in old versions, and two copies of them."""
        homes: dict[int, list[Person]] = {}
        for p in self.people:
            homes.setdefault(p.home, []).append(p)
        self.write("crm.addresses", [
            self.row(*(Claim(p.number, "parent") for p in home), address_id=number + 1, street=home[0].street)
            for number, home in homes.items()])
        self.primary_key("crm.addresses.address_id")
        self.tag("crm.addresses.street", pii="address")

        rows = []
        for p in self.people:
            referrer = self.people[self.rng.randrange(p.number)] if p.number % 5 == 4 else None
            claims = [Claim(referrer.number, "unlink", ("referred_by",))] if referrer else []
            rows.append(self.row(own(p), *claims, customer_id=p.customer_id, name=p.name, address_id=p.home + 1,
                                 email=plain(p, p.earlier_email or p.email), phone=plain(p, p.earlier_phone or p.phone),
                                 referred_by=referrer and referrer.customer_id))
        table = self.write("crm.customers", rows, commits=4, feed=True)
        changes = pa.Table.from_pylist([
            {"customer_id": p.customer_id, "email": plain(p, p.email), "phone": plain(p, p.phone)}
            for p in self.people if p.earlier_email or p.earlier_phone])
        merge = table.merge(changes, "t.customer_id = s.customer_id", source_alias="s", target_alias="t")
        merge.when_matched_update({"email": "s.email", "phone": "s.phone"}).execute()
        table.create_checkpoint()
        self.primary_key(CUSTOMER_KEY)
        self.tag(CUSTOMER_KEY, subject="customer_id")
        self.subject("crm.customers.email", "email")
        self.subject("crm.customers.phone", "phone")
        self.tag("crm.customers.name", pii="name")
        self.foreign_key("crm.customers.address_id", "crm.addresses.address_id", "DELETE PARENT")
        self.foreign_key("crm.customers.referred_by", CUSTOMER_KEY, "SET NULL")

        self.write("analytics.customer_snapshot", [
            self.row(own(p), id=p.customer_id, full_name=p.name, email=plain(p, p.email)) for p in self.people
        ], commits=3).optimize.compact()
        self.tag("analytics.customer_snapshot.id", subject="customer_id")
        self.subject("analytics.customer_snapshot.email", "email")
        self.tag("analytics.customer_snapshot.full_name", pii="name")

        self.write("legacy.tmp_bak2", [self.row(own(p), a=p.name.upper(), b=p.own_emails()[0].upper())
                                       for p in self.people], commits=1)
        self.tag("legacy.tmp_bak2.a", pii="name")
        self.subject("legacy.tmp_bak2.b", "email")

    def other_identities(self) -> None:
        """The tables that tie each further identity to a customer."""
        self.write("crm.accounts", [self.row(own(p), user_id=str(p.user_id), customer_id=p.customer_id)
                                    for p in self.people])
        self.primary_key("crm.accounts.user_id")
        self.subject("crm.accounts.user_id", "user_id")
        self.tag("crm.accounts.customer_id", subject="customer_id")
        self.foreign_key("crm.accounts.customer_id", CUSTOMER_KEY, "DELETE")

        self.write("crm.loyalty_cards", [self.row(own(p), card=p.loyalty, holder=f"{p.customer_id:06}")
                                         for p in self.people])
        self.primary_key("crm.loyalty_cards.card")
        self.subject("crm.loyalty_cards.card", "loyalty_number")
        self.tag("crm.loyalty_cards.holder", subject="customer_id")

        self.write("crm.work_contacts", [
            self.row(own(p), user_id=self.spell.user_id(p), email=self.spell.email(p.work_email)) for p in self.people])
        self.subject("crm.work_contacts.user_id", "user_id")
        self.subject("crm.work_contacts.email", "email")

        self.write("crm.profiles", [
            self.row(own(p), emails=[self.spell.email(p.work_email), self.spell.email(p.spare_email)])
            for p in self.people])
        self.subject("crm.profiles.emails", "email", subject_list="one_person")

        self.write("legacy.x7", [self.row(own(p), f1=f"{p.customer_id}.0", f2=self.spell.phone(p.mobile))
                                 for p in self.people])
        self.tag("legacy.x7.f1", subject="customer_id")
        self.subject("legacy.x7.f2", "phone")

    def sales(self) -> None:
        """Rows that keys lead to."""
        self.write("shop.products", [self.row(sku=1001 + n, title=f"Lamp {n}") for n in range(40)], commits=1)
        orders = list(enumerate(self.some(2), 1001))
        self.write("shop.orders", [
            self.row(Claim(p.number, "redact", ("customer_id", "ship_to")), order_id=n, customer_id=p.customer_id,
                     ship_to=p.name, total=self.rng.randrange(500, 5000), month=f"2026-0{n % 3 + 1}")
            for n, p in orders], partition="month", feed=True)
        self.primary_key("shop.orders.order_id")
        self.tag("shop.orders.ship_to", pii="name")
        self.foreign_key("shop.orders.customer_id", CUSTOMER_KEY, "REDACT")
        self.write("shop.order_lines", [self.row(Claim(p.number, "keep"), order_id=n, sku=1001 + n % 40)
                                        for n, p in orders])
        self.foreign_key("shop.order_lines.order_id", "shop.orders.order_id", "KEEP")

        self.write("analytics.order_facts", [
            self.row(own(p), order_id=n, buyer=p.own_emails()[0], region=["north", "south"][n % 2]) for n, p in orders
        ], commits=1, partition="region")
        self.subject("analytics.order_facts.buyer", "email")

        carts = list(enumerate(self.some(1), 1))
        table = self.write("shop.carts", [self.row(own(p), cart_id=n, customer_id=p.customer_id) for n, p in carts])
        table.delete("cart_id % 4 = 0")  # Their items stay.
        self.primary_key("shop.carts.cart_id")
        self.foreign_key("shop.carts.customer_id", CUSTOMER_KEY, "DELETE")
        self.write("shop.cart_items", [self.row(own(p), cart_id=n, engraving=f"For {p.name}") for n, p in carts])
        self.tag("shop.cart_items.engraving", pii="name")
        self.foreign_key("shop.cart_items.cart_id", "shop.carts.cart_id", "DELETE")

    def rows_by_identity(self) -> None:
        """Rows that have only an identity to say whose they are."""
        self.write("shop.guest_checkouts", [
            self.row(own(p), checkout_id=n, email=self.any_email(p),
                     phone=p.placeholder if p.placeholder in NO_PHONE else self.any_phone(p))
            for n, p in enumerate(self.some(0.7), 1)])
        self.primary_key("shop.guest_checkouts.checkout_id")
        self.subject("shop.guest_checkouts.email", "email")
        self.subject("shop.guest_checkouts.phone", "phone")

        self.write("shop.points", [self.row(own(p), card=self.spell.loyalty(p), year=self.rng.choice([2025, 2026]))
                                   for p in self.some(1)], partition="year")
        self.subject("shop.points.card", "loyalty_number")

        # These two have every email and phone, so also the shared and the earlier ones.
        rows = [self.row(own(p), email=self.spell.email(email), active=True) for p in self.people for email in p.emails()]
        table = self.write("marketing.newsletter", [*rows, self.row(email=NO_REPLY, active=True)], commits=3, feed=True)
        table.update({"active": "false"}, predicate="marker LIKE '%7'")
        self.subject("marketing.newsletter.email", "email")
        rows = [self.row(own(p), number=self.spell.phone(phone)) for p in self.people for phone in p.phones()]
        self.write("marketing.sms", rows + [self.row(number=placeholder) for placeholder in NO_PHONE])
        self.subject("marketing.sms.number", "phone")

        self.write("marketing.consents", [self.row(own(p), email=p.work_email, channel="post")
                                          for p in self.rng.sample(self.people, 12)], commits=1, partition="email")
        self.subject("marketing.consents.email", "email")

        self.write("support.calls", [self.row(own(p), call_id=n, caller=self.any_phone(p))
                                     for n, p in enumerate(self.some(1), 1)])
        self.primary_key("support.calls.call_id")
        self.subject("support.calls.caller", "phone")

        table = self.write("web.sessions", [self.row(own(p), user_id=self.spell.user_id(p), pages=p.number % 9)
                                            for p in self.some(2)], commits=5)
        table.create_checkpoint()
        self.subject("web.sessions.user_id", "user_id")

        self.write("web.events", [
            self.row(own(p), payload=json.dumps({"kind": "login", "user": {
                "id": self.rng.choice([p.customer_id, self.spell.customer_id(p)]), "email": self.any_email(p)}}))
            for p in self.some(1)])
        self.tag("web.events.payload.user.id", subject="customer_id")
        self.subject("web.events.payload.user.email", "email")

        self.write("legacy.t_0042", [self.row(own(p), c1=float(p.customer_id), c2=p.surname) for p in self.some(0.7)])
        self.tag("legacy.t_0042.c1", subject="customer_id")
        self.tag("legacy.t_0042.c2", pii="name")

        self.write("legacy.dial", [self.row(own(p), n=int(p.mobile.spellings()[1])) for p in self.some(0.5)])
        self.subject("legacy.dial.n", "phone")

    def rows_of_several(self) -> None:
        """Rows that are about more than one person."""
        self.write("support.messages", [
            self.row(Claim(a.number, "share", ("sender", "sender_name")),
                     Claim(b.number, "share", ("recipient", "recipient_name")),
                     sender=self.any_email(a), sender_name=a.name, recipient=self.any_email(b), recipient_name=b.name)
            for a, b in self.pairs(1)], feed=True)
        for role in ("sender", "recipient"):
            self.subject(f"support.messages.{role}", "email", subject_role=role)
            self.tag(f"support.messages.{role}_name", pii="name", subject_role=role)

        self.write("shop.gift_cards", [
            self.row(Claim(a.number, "share", ("buyer",)), Claim(b.number, "share", ("sent_to",)),
                     buyer=a.customer_id, sent_to=self.any_phone(b), amount=25) for a, b in self.pairs(0.5)])
        self.tag("shop.gift_cards.buyer", subject="customer_id", subject_role="buyer")
        self.subject("shop.gift_cards.sent_to", "phone", subject_role="recipient")

        rows = []
        for _ in self.some(0.4):
            listed = {p.number: self.any_email(p) for p in self.rng.sample(self.people, self.rng.randint(2, 5))}
            rows.append(self.row(*(Claim(number, "share", ("recipients",), email) for number, email in listed.items()),
                                 campaign="spring", recipients=list(listed.values())))
        self.write("marketing.sends", rows)
        self.subject("marketing.sends.recipients", "email", subject_list="people")

    def mentions(self) -> None:
        """Text, URLs and JSON that mention people."""
        rows = []
        for author, other in self.pairs(0.6):
            mention, body = self.prose("body", other)
            rows.append(self.row(own(author), mention, body=body,
                                 requester={"name": author.name, "contact": {"email": self.any_email(author)}}))
        self.write("support.tickets", rows, feed=True)
        self.subject("support.tickets.requester.contact.email", "email")
        self.tag("support.tickets.requester.name", pii="name")
        self.tag("support.tickets.body", pii="free_text")

        notes = [self.prose("note", p) for p in self.some(1)]
        self.write("support.notes", [self.row(mention, note=text) for mention, text in notes]).create_checkpoint()
        self.tag("support.notes.note", pii="free_text")

        self.write("web.pageviews", [self.pageview(p) for p in self.some(1)])
        self.tag("web.pageviews.url", pii="url")

        self.write("web.webhooks", [self.webhook(p) for p in self.some(0.6)])
        self.tag("web.webhooks.body", pii="json")

    def pageview(self, person: Person) -> Cells:
        address, value = self.rng.choice([
            ("unsubscribe?email={}&src=mail", self.any_email(person, pasted=False)),
            ("callback?tel={}#top", self.any_phone(person, pasted=False)),
            ("users/{}/orders", str(person.user_id)), ("cards?no={}", person.loyalty)])
        return self.row(Claim(person.number, "mention", ("url",), quote(value)),
                        url="https://shop.example/" + address.format(quote(value)))

    def webhook(self, person: Person) -> Cells:
        value = self.rng.choice([self.any_email, self.any_phone])(person, pasted=False)
        return self.row(Claim(person.number, "mention", ("body",), json.dumps(value)[1:-1]),
                        body=json.dumps({"event": "bounce", "tries": 3, "detail": {"text": f"Failed:\n{value}"}}))

    def questions(self, count: int) -> list[Question]:
        """Picks people from each place in a block in turn, so that even a few include every special case."""
        places = [self.rng.sample(self.people[place::BLOCK], len(self.people[place::BLOCK])) for place in range(BLOCK)]
        chosen = [places[n % BLOCK].pop() for n in range(count)]
        self.rng.shuffle(chosen)
        questions = []
        for n, p in enumerate(chosen):
            email, phone = self.rng.choice(p.emails()), self.rng.choice(p.phones())
            by_email = ("email", self.spell.email(email), email in p.shared)
            by_phone = ("phone", self.spell.phone(phone), phone in p.shared or phone == p.earlier_phone)  # it may have a new holder
            kind, value, shared = [
                by_email, by_phone, ("customer_id", self.spell.customer_id(p), False), by_email, by_phone,
                ("user_id", self.spell.user_id(p), False), ("loyalty_number", self.spell.loyalty(p), False)][n % 7]
            questions.append(Question(p.number, kind, value, "shared" if shared else "", p.doubt))
        return questions


def generate(root: Path, people: int, asked: int, seed: int = 1) -> None:
    shop = Shop(root, people, seed)
    shop.customers()
    shop.other_identities()
    shop.sales()
    shop.rows_by_identity()
    shop.rows_of_several()
    shop.mentions()
    assert len(shop.truth.tables) >= 30
    shop.finish(shop.questions(asked))


if __name__ == "__main__":
    generate(Path(sys.argv[1]), *map(int, sys.argv[2:]))
