"""Writes the Chinook and Sakila samples as Delta tables, with the truth about whose each row is."""
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from lake_traces import traces
from lake_truth import Cells, Claim, Lake, Question

# Added to the id of an employee, to number them apart from the customers.
STAFF = 1000


@dataclass
class Contact:
    person: int
    email: str
    phone: str | None


def read_csv(path: Path) -> list[Cells]:
    texts = dict.fromkeys(["PostalCode", "BillingPostalCode", "postal_code", "phone", "address2"], pa.string())
    options = pyarrow.csv.ConvertOptions(column_types=texts, strings_can_be_null=True, null_values=[""])
    table = pyarrow.csv.read_csv(path, convert_options=options)
    # A column that is empty throughout has no type that Delta could store.
    return table.drop_columns([c for c in table.column_names if table[c].null_count == len(table)]).to_pylist()


def chinook(lake: Lake, data: Path, phone_tags: dict[str, str]) -> list[Contact]:
    customers, employees, invoices = (read_csv(data / f"{name}.csv") for name in ("Customer", "Employee", "Invoice"))
    buyer = {row["InvoiceId"]: row["CustomerId"] for row in invoices}
    billing = ("BillingAddress", "BillingPostalCode")
    lake.write("shop.customer", [
        lake.row(Claim(row["CustomerId"], "delete"), Claim(STAFF + row["SupportRepId"], "unlink", ("SupportRepId",)),
                 **row) for row in customers])
    lake.write("shop.employee", [
        lake.row(Claim(STAFF + row["EmployeeId"], "delete"),
                 *([Claim(STAFF + row["ReportsTo"], "unlink", ("ReportsTo",))] if row["ReportsTo"] else []), **row)
        for row in employees])
    lake.write("shop.invoice", [lake.row(Claim(row["CustomerId"], "redact", ("CustomerId", *billing)), **row)
                                for row in invoices])
    lake.write("shop.line", [lake.row(Claim(buyer[row["InvoiceId"]], "keep"), **row)
                             for row in read_csv(data / "InvoiceLine.csv")])
    lake.write("shop.track", [lake.row(**row) for row in read_csv(data / "Track.csv")])
    for key in ("customer.CustomerId", "employee.EmployeeId", "invoice.InvoiceId", "line.InvoiceLineId"):
        lake.primary_key(f"shop.{key}")
    for table in ("shop.customer", "shop.employee"):
        lake.subject(f"{table}.Email", "email")
        lake.tag(f"{table}.Phone", **phone_tags)
        for column, kind in {"FirstName": "name", "LastName": "name", "Address": "address", "Fax": "phone"}.items():
            lake.tag(f"{table}.{column}", pii=kind)
    for column, kind in zip(billing, ("address", "postal_code")):
        lake.tag(f"shop.invoice.{column}", pii=kind)
    lake.foreign_key("shop.customer.SupportRepId", "shop.employee.EmployeeId", "SET NULL")
    lake.foreign_key("shop.employee.ReportsTo", "shop.employee.EmployeeId", "SET NULL")
    lake.foreign_key("shop.invoice.CustomerId", "shop.customer.CustomerId", "REDACT")
    lake.foreign_key("shop.line.InvoiceId", "shop.invoice.InvoiceId", "KEEP")
    return [*(Contact(row["CustomerId"], row["Email"], row["Phone"]) for row in customers),
            *(Contact(STAFF + row["EmployeeId"], row["Email"], row["Phone"]) for row in employees)]


def sakila(lake: Lake, data: Path, phone_tags: dict[str, str]) -> list[Contact]:
    """A customer's phone is in the address that they point to."""
    customers, addresses, rentals = (read_csv(data / f"{name}.csv") for name in ("customer", "address", "rental"))
    residents = {row["address_id"]: [Claim(row["customer_id"], "parent")] for row in customers}
    renter = {row["rental_id"]: row["customer_id"] for row in rentals}
    lake.write("shop.customer", [lake.row(Claim(row["customer_id"], "delete"), **row) for row in customers])
    lake.write("shop.address", [lake.row(*residents.get(row["address_id"], []), **row) for row in addresses])
    lake.write("shop.rental", [lake.row(Claim(row["customer_id"], "delete"), **row) for row in rentals])
    # Five payments point to a rental of another customer's.
    lake.write("shop.payment", [
        lake.row(Claim(row["customer_id"], "redact", ("customer_id",)),
                 Claim(renter[row["rental_id"]], "unlink", ("rental_id",)), **row)
        for row in read_csv(data / "payment.csv")])
    lake.write("shop.city", [lake.row(**row) for row in read_csv(data / "city.csv")])
    for table in ("customer", "address", "rental", "payment"):
        lake.primary_key(f"shop.{table}.{table}_id")
    lake.subject("shop.customer.email", "email")
    lake.tag("shop.address.phone", **phone_tags)
    for column, kind in {"customer.first_name": "name", "customer.last_name": "name", "address.address": "address"}.items():
        lake.tag(f"shop.{column}", pii=kind)
    lake.foreign_key("shop.customer.address_id", "shop.address.address_id", "DELETE PARENT")
    lake.foreign_key("shop.rental.customer_id", "shop.customer.customer_id", "DELETE")
    lake.foreign_key("shop.payment.customer_id", "shop.customer.customer_id", "REDACT")
    lake.foreign_key("shop.payment.rental_id", "shop.rental.rental_id", "SET NULL")
    phones = {row["address_id"]: row["phone"] for row in addresses}
    return [Contact(row["customer_id"], row["email"], phones[row["address_id"]]) for row in customers]


# Those whom a short run asks for. In Chinook: a plain customer, a phone with a 0 after its country code, an email that
# is not ASCII, and an employee who shares a phone. In Sakila: a plain customer, and both ends of a stray payment.
FEW = {"chinook": {1, 2, 49, STAFF + 3}, "sakila": {1, 16, 182}}


def generate(root: Path, data: Path, asked_by: str, phone_tag: str, everyone: bool) -> None:
    """Writes the sample that is in the folder `data`. `phone_tag` is "subject" or "pii"."""
    lake = Lake(root)
    contacts = {"chinook": chinook, "sakila": sakila}[data.name](lake, data, {"pii": "phone", phone_tag: "phone"})
    for contact in contacts:
        lake.has(contact.person, {trace for trace in traces(f"{contact.email}\n{contact.phone}") if not trace.isalpha()})
    questions = []
    for contact in contacts:
        if not everyone and contact.person not in FEW[data.name]:
            continue
        shared = contact.phone is not None and sum(other.phone == contact.phone for other in contacts) > 1
        doubt = "a shared phone" if shared else ""
        if asked_by == "email":
            questions.append(Question(contact.person, "email", contact.email.swapcase(), "", doubt))
        elif contact.phone:
            spelling = contact.phone if contact.person % 2 else re.sub(r"[^+\d]", "", contact.phone)
            waits = "shared" if shared else "pii" if phone_tag == "pii" else ""
            questions.append(Question(contact.person, "phone", spelling, waits, doubt))
    lake.finish(questions)
