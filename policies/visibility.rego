# What a caller may know exists. These actions reveal names and schemas, never rows.
package govd.access

answered if input.action == "SIGN IN"

answered if {
	input.action in {"SEE", "DESCRIBE", "SEE ALL INSIDE"}
	browses
}

# A privilege on an object tells its holder that it exists, but they learn more
# only once they may use its containers.
answered if {
	input.action == "SEE"
	holds_something
}

answered if {
	input.action in {"SEE", "DESCRIBE"}
	object.type == "METASTORE"
}

answered if {
	input.action == "DESCRIBE"
	holds_something
	containers_usable
}

answered if {
	input.action == "SEE ALL INSIDE"
	granted("READ METADATA", last)
	containers_usable
}

browses if manages(last)

browses if granted("BROWSE", last)

# A privacy officer must find every column in order to tag it.
browses if granted("MANAGE PRIVACY", 0)

holds_something if {
	some privilege in telling[object.type]
	granted(privilege, last)
}

telling := {
	"CATALOG": inside_schema | {"USE CATALOG", "CREATE SCHEMA", "APPROVE SHARING"},
	"SCHEMA": inside_schema,
	"TABLE": {"SELECT", "MODIFY", "APPLY TAG", "READ METADATA", "APPROVE SHARING"},
	"VIEW": {"SELECT", "APPLY TAG", "READ METADATA", "APPROVE SHARING"},
	"FUNCTION": {"EXECUTE", "READ METADATA"},
	"PIPELINE": {"READ METADATA"},
	"SECRET": {"EXECUTE", "READ METADATA"},
	"VAULT": {"TOKENIZE", "DETOKENIZE", "READ METADATA"},
	"EXTERNAL LOCATION": {"READ FILES", "CREATE EXTERNAL TABLE", "READ METADATA"},
	"SHARE": {"SELECT"},
}

inside_schema := {
	"USE SCHEMA", "SELECT", "MODIFY", "EXECUTE", "APPLY TAG", "READ METADATA", "TOKENIZE", "DETOKENIZE",
	"CREATE TABLE", "CREATE FUNCTION", "CREATE SECRET", "CREATE VAULT",
}

containers_usable if count(unusable) == 0

unusable contains level if {
	some level, link in input.chain
	level < last
	privilege := use_of[link.type]
	not holds(privilege, level)
}
