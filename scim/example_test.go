package scim_test

import (
	"fmt"

	"github.com/govd/govd/scim"
)

// The names of groups and attributes are compared without regard to case.
func ExampleIdentity() {
	ana := scim.Identity{Groups: []scim.Membership{{Name: "Support"}}, Attributes: map[string]string{"department": "Sales"}}
	fmt.Println(ana.IsMember("SUPPORT"), ana.IsMember("finance"))
	fmt.Println(ana.Attribute("Department"))
	// Output:
	// true false
	// Sales true
}
