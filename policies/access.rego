# May the caller take input.action on the last object of input.chain?
# The chain starts at the metastore. The input is described in docs/guides/policies.md.
package govd.access

decision := {
	"allow": allow,
	"missing": missing,
	"reasons": reasons,
	"policies": binding_policies,
}

default allow := false

allow if {
	input.version == 1
	input.caller.kind != "provisioner"
	input.caller.active
	count(missing) == 0
}

# An identity provider's token provisions, and does nothing else.
allow if {
	input.version == 1
	input.caller.kind == "provisioner"
	input.action == "PROVISION"
}

last := count(input.chain) - 1

object := input.chain[last]

principals := {input.caller.id} | {group.id | some group in input.caller.groups}

# What the action takes. Each is a privilege at one level of the chain.
needs contains {"privilege": wanted, "level": last} if not input.action in questions

wanted := "MANAGE" if input.action == "GRANT"

wanted := input.action if input.action != "GRANT"

needs contains {"privilege": use_of[link.type], "level": level} if {
	not input.action in questions
	some level, link in input.chain
	must_enter(level)
}

use_of := {"CATALOG": "USE CATALOG", "SCHEMA": "USE SCHEMA"}

# Actions that are no privilege of their own.
questions := {"SEE", "DESCRIBE", "SEE ALL INSIDE", "SIGN IN"}

# Containers must be usable, down to the object's own if something is created in
# it. Whoever manages a container need not use it to administer what it holds.
must_enter(level) if {
	level < last
	not administers(level)
}

must_enter(level) if {
	level == last
	startswith(input.action, "CREATE ")
}

administers(level) if {
	wanted in {"MANAGE", "APPLY TAG"}
	manages(level)
}

missing contains need if {
	some need in needs
	not holds(need.privilege, need.level)
}

missing contains {"privilege": "READ METADATA", "level": last} if {
	input.action in questions
	not answered
}

# govd's own objects can be shared and read, and nobody can change them.
missing contains {"privilege": input.action, "level": last, "cause": "system"} if {
	object.system
	changes_objects
}

missing contains {"privilege": input.action, "level": last, "cause": "approval"} if {
	input.action == "SELECT"
	object.awaits_approval
	not owns(last)
}

# A recipient is an outsider, who reads the shares that they were granted and nothing else.
missing contains {"privilege": input.action, "level": last, "cause": "recipient"} if {
	input.caller.kind == "recipient"
	input.action != "SIGN IN"
	object.type != "SHARE"
}

# A copy of filtered rows that cannot carry the filter is shared only by a grant on itself.
missing contains {"privilege": input.action, "level": last, "cause": "copy"} if {
	object.direct_grants_only
	not owns(last)
	not granted_directly
}

granted_directly if {
	some grant in in_force
	not grant.deny
	grant.level == last
	covers(grant, input.action, last)
}

changes_objects if input.action in {"MODIFY", "MANAGE", "APPLY TAG"}

changes_objects if startswith(input.action, "CREATE ")

owns(level) if input.chain[level].owner in principals

manages(level) if {
	some above, _ in input.chain
	above <= level
	owns(above)
}

manages(level) if granted("MANAGE", level)

# An owner holds every privilege on the object itself, and no denial binds them.
holds(privilege, level) if {
	privilege != "PROVISION"
	owns(level)
}

holds(privilege, level) if granted(privilege, level)

holds(privilege, level) if {
	privilege in {"MANAGE", "APPLY TAG", "APPROVE SHARING"}
	manages(level)
}

granted(privilege, level) if {
	some grant in in_force
	not grant.deny
	bears_on(grant, privilege, level)
	not denied(privilege, level)
}

denied(privilege, level) if {
	some grant in in_force
	grant.deny
	bears_on(grant, privilege, level)
}

in_force contains grant if {
	some grant in input.grants
	grant.principal in principals
	not lapsed(grant)
}

lapsed(grant) if grant.until_ms <= input.context.time_ms

bears_on(grant, privilege, level) if {
	grant.level <= level
	covers(grant, privilege, level)
}

covers(grant, privilege, _) if grant.privilege == privilege

covers(grant, privilege, level) if {
	grant.privilege == "ALL PRIVILEGES"
	not special(privilege, level)
}

covers(grant, "ERASE", _) if {
	grant.privilege == "MANAGE PRIVACY"
	not grant.deny
}

covers(grant, _, _) if {
	grant.privilege == "ALL PRIVILEGES"
	grant.deny
}

special(privilege, _) if privilege in {
	"MANAGE", "MANAGE PRIVACY", "ERASE", "APPROVE SHARING", "PROVISION", "TOKENIZE", "DETOKENIZE",
}

# Whoever can hash can confirm a guess.
special("EXECUTE", level) if input.chain[level].type == "SECRET"

# Why: the ownerships, grants and denials that bear on what the action takes.
reasons contains {"privilege": need.privilege, "level": need.level, "grant": grant} if {
	some need in needs
	some grant in in_force
	bears_on(grant, need.privilege, need.level)
	not owns(need.level)
}

reasons contains {"privilege": need.privilege, "level": need.level, "owns": level} if {
	some need in needs
	some level, _ in input.chain
	owns(level)
	ownership_gives(need, level)
}

ownership_gives(need, level) if level == need.level

ownership_gives(need, level) if {
	level < need.level
	need.privilege in {"MANAGE", "APPLY TAG", "APPROVE SHARING"}
}

# The tag policies on the chain that apply to this caller.
binding_policies contains policy.id if {
	some policy in input.policies
	some principal in policy.to
	principal in principals
	not excepted(policy)
}

# A recipient is in no group, and must not see what a policy hides from any of them.
binding_policies contains policy.id if {
	input.caller.kind == "recipient"
	some policy in input.policies
	not excepted(policy)
}

excepted(policy) if {
	some principal in policy.except
	principal in principals
}
