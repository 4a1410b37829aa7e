package accesshistory

// GrantsUsed is the parameter in which an audit event lists, by GrantKey, the grants that allowed its request.
const GrantsUsed = "grants_used"

// GrantKey names a grant by the ids of the principal that it is to and the object that it is on.
func GrantKey(principal, object, privilege string) string {
	return principal + ":" + object + ":" + privilege
}
