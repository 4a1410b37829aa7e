package govd.access_test

import data.govd.access

chain(owner, type) := [
	{"type": "METASTORE", "owner": "root"},
	{"type": "CATALOG", "owner": "root"},
	{"type": "SCHEMA", "owner": "steward"},
	{"type": type, "owner": owner},
]

grant(privilege, level) := {"principal": "team", "privilege": privilege, "level": level, "deny": false}

deny(privilege, level) := object.union(grant(privilege, level), {"deny": true})

usage := [grant("USE CATALOG", 1), grant("USE SCHEMA", 2)]

ask(who, action, links, grants) := {
	"version": 1,
	"action": action,
	"caller": {"id": who, "kind": "user", "active": true, "groups": [{"id": "team"}]},
	"chain": links,
	"grants": grants,
	"context": {"time_ms": 1000},
}

may(who, action, grants) if allowed(ask(who, action, chain("owner", "TABLE"), grants))

allowed(question) if access.allow with input as question

with_usage(grants) := array.concat(usage, grants)

test_reading_takes_select_and_use if {
	may("ann", "SELECT", with_usage([grant("SELECT", 3)]))
	not may("ann", "SELECT", usage)
	not may("ann", "SELECT", [grant("SELECT", 3), grant("USE CATALOG", 1)])
	not may("ann", "SELECT", [grant("SELECT", 3), grant("USE SCHEMA", 2)])
}

test_owners_need_use_too if {
	may("owner", "SELECT", usage)
	not may("owner", "SELECT", [])
}

test_grants_reach_children if may("ann", "SELECT", with_usage([grant("SELECT", 1)]))

test_deny_beats_grants_but_not_the_owner if {
	grants := with_usage([grant("SELECT", 3), deny("SELECT", 1)])
	not may("ann", "SELECT", grants)
	may("owner", "SELECT", grants)
	not may("ann", "MANAGE", with_usage([grant("MANAGE", 3), deny("ALL PRIVILEGES", 2)]))
}

test_grants_lapse if {
	may("ann", "SELECT", with_usage([object.union(grant("SELECT", 3), {"until_ms": 1001})]))
	not may("ann", "SELECT", with_usage([object.union(grant("SELECT", 3), {"until_ms": 1000})]))
}

test_all_privileges_excludes_special_powers if {
	all := [grant("ALL PRIVILEGES", 1)]
	may("ann", "MODIFY", all)
	not may("ann", "MANAGE", all)
	allowed(ask("ann", "EXECUTE", chain("owner", "FUNCTION"), all))
	not allowed(ask("ann", "EXECUTE", chain("owner", "SECRET"), all))
	not allowed(ask("ann", "DETOKENIZE", chain("owner", "VAULT"), all))
}

test_owners_of_containers_manage_but_do_not_read if {
	may("root", "MANAGE", [])
	may("steward", "MANAGE", usage)
	not may("root", "SELECT", usage)
	not may("steward", "SELECT", usage)
}

test_seeing if {
	not may("ann", "SEE", usage)
	may("ann", "SEE", [grant("SELECT", 3)])
	not may("ann", "DESCRIBE", [grant("SELECT", 3)])
	may("ann", "DESCRIBE", [grant("BROWSE", 1)])
	not may("ann", "SEE", [grant("SELECT", 2), deny("SELECT", 3)])
}

test_provisioners_only_provision if {
	provisioner := {"caller": {"kind": "provisioner"}}
	root := [{"type": "METASTORE", "owner": "root"}]
	allowed(object.union(ask("root", "PROVISION", root, []), provisioner))
	not allowed(object.union(ask("root", "MANAGE", root, []), provisioner))
	not allowed(ask("root", "PROVISION", root, []))
}

test_inactive_callers_and_unknown_inputs_are_refused if {
	question := ask("root", "MANAGE", chain("owner", "TABLE"), [])
	not allowed(object.union(question, {"caller": {"active": false}}))
	not allowed(object.union(question, {"version": 2}))
}

test_system_tables_cannot_be_changed if {
	links := json.patch(chain("owner", "TABLE"), [{"op": "add", "path": "/3/system", "value": true}])
	allowed(ask("owner", "SELECT", links, usage))
	allowed(ask("owner", "GRANT", links, usage))
	not allowed(ask("owner", "MODIFY", links, usage))
	not allowed(ask("owner", "MANAGE", links, usage))
}

test_policies_bind_all_but_the_excepted if {
	policies := [{"id": "a", "to": ["team"], "except": []}, {"id": "b", "to": ["team"], "except": ["ann"]}]
	question := object.union(ask("ann", "SELECT", chain("owner", "TABLE"), []), {"policies": policies})
	access.binding_policies == {"a"} with input as question
}

as_recipient(question) := object.union(question, {"caller": {"id": "acme", "kind": "recipient", "active": true, "groups": []}})

test_a_recipient_reads_only_shares if {
	given := [object.union(g, {"principal": "acme"}) | some g in with_usage([grant("SELECT", 3)])]
	table := ask("acme", "SELECT", chain("owner", "TABLE"), given)
	allowed(table)
	not allowed(as_recipient(table))
	share := [{"type": "METASTORE", "owner": "root"}, {"type": "SHARE", "owner": "owner"}]
	allowed(as_recipient(ask("acme", "SELECT", share, [object.union(grant("SELECT", 1), {"principal": "acme"})])))
	not allowed(as_recipient(ask("acme", "SELECT", share, [])))
}

test_every_policy_binds_a_recipient_unless_it_excepts_them if {
	policies := [{"id": "a", "to": ["team"], "except": []}, {"id": "b", "to": ["team"], "except": ["acme"]}]
	question := object.union(ask("acme", "SELECT", chain("owner", "TABLE"), []), {"policies": policies})
	access.binding_policies == {"a"} with input as as_recipient(question)
}

test_others_grants_and_lapsed_denials_count_for_nothing if {
	not may("ann", "SELECT", with_usage([object.union(grant("SELECT", 3), {"principal": "others"})]))
	may("ann", "SELECT", with_usage([grant("SELECT", 3), object.union(deny("SELECT", 3), {"until_ms": 1000})]))
}

test_grants_do_not_reach_containers if not may("ann", "SELECT", [grant("ALL PRIVILEGES", 3)])

test_manage_shares_but_does_not_read if {
	may("ann", "GRANT", with_usage([grant("MANAGE", 3)]))
	not may("ann", "GRANT", [grant("MANAGE", 3)])
	not may("ann", "GRANT", [grant("ALL PRIVILEGES", 1)])
	not may("ann", "SELECT", with_usage([grant("MANAGE", 1)]))
}

test_only_the_owner_reads_what_awaits_approval if {
	links := json.patch(chain("owner", "TABLE"), [{"op": "add", "path": "/3/awaits_approval", "value": true}])
	grants := with_usage([grant("SELECT", 3)])
	allowed(ask("owner", "SELECT", links, grants))
	not allowed(ask("ann", "SELECT", links, grants))
}

test_inherited_grants_do_not_reach_what_takes_a_direct_one if {
	links := json.patch(chain("owner", "TABLE"), [{"op": "add", "path": "/3/direct_grants_only", "value": true}])
	allowed(ask("owner", "SELECT", links, usage))
	allowed(ask("ann", "SELECT", links, with_usage([grant("SELECT", 3)])))
	not allowed(ask("ann", "SELECT", links, with_usage([grant("SELECT", 2), grant("MODIFY", 3)])))
}

test_privacy_officers_erase_and_browse_but_do_not_read if {
	root := [{"type": "METASTORE", "owner": "root"}]
	allowed(ask("ann", "ERASE", root, [grant("MANAGE PRIVACY", 0)]))
	not allowed(ask("ann", "MANAGE PRIVACY", root, [grant("ERASE", 0), grant("MANAGE", 0)]))
	may("ann", "DESCRIBE", [grant("MANAGE PRIVACY", 0)])
	not may("ann", "SELECT", with_usage([grant("MANAGE PRIVACY", 0)]))
}

test_reasons_name_the_grant_and_the_denial if {
	question := ask("ann", "SELECT", chain("owner", "TABLE"), [grant("SELECT", 2), deny("SELECT", 3), grant("MODIFY", 3)])
	reasons := access.reasons with input as question
	{reason.grant | some reason in reasons} == {grant("SELECT", 2), deny("SELECT", 3)}
}
