// Package acl stores the facts of access control: who owns each securable, and
// which privileges were granted or denied on it. It decides nothing; package
// policy does.
//
// Securables and principals are known by id, so facts follow a rename and never
// pass to a newcomer of the same name.
package acl

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// Kind is a type of securable.
type Kind string

// The kinds of securable.
const (
	Metastore        Kind = "METASTORE"
	Catalog          Kind = "CATALOG"
	Schema           Kind = "SCHEMA"
	Table            Kind = "TABLE"
	View             Kind = "VIEW"
	Function         Kind = "FUNCTION"
	Secret           Kind = "SECRET"
	Pipeline         Kind = "PIPELINE"
	Vault            Kind = "VAULT"
	ExternalLocation Kind = "EXTERNAL LOCATION"
	Share            Kind = "SHARE"
	Recipient        Kind = "RECIPIENT"
)

// Privilege is something that can be granted or denied.
type Privilege string

// The privileges.
const (
	All                    Privilege = "ALL PRIVILEGES"
	ApplyTag               Privilege = "APPLY TAG"
	ApproveSharing         Privilege = "APPROVE SHARING"
	Browse                 Privilege = "BROWSE"
	CreateCatalog          Privilege = "CREATE CATALOG"
	CreateExternalLocation Privilege = "CREATE EXTERNAL LOCATION"
	CreateExternalTable    Privilege = "CREATE EXTERNAL TABLE"
	CreateFunction         Privilege = "CREATE FUNCTION"
	CreateRecipient        Privilege = "CREATE RECIPIENT"
	CreateSchema           Privilege = "CREATE SCHEMA"
	CreateSecret           Privilege = "CREATE SECRET"
	CreateShare            Privilege = "CREATE SHARE"
	CreateTable            Privilege = "CREATE TABLE"
	CreateVault            Privilege = "CREATE VAULT"
	Detokenize             Privilege = "DETOKENIZE"
	Erase                  Privilege = "ERASE"
	Execute                Privilege = "EXECUTE"
	Manage                 Privilege = "MANAGE"
	ManagePrivacy          Privilege = "MANAGE PRIVACY"
	Modify                 Privilege = "MODIFY"
	ReadFiles              Privilege = "READ FILES"
	ReadMetadata           Privilege = "READ METADATA"
	Select                 Privilege = "SELECT"
	Tokenize               Privilege = "TOKENIZE"
	UseCatalog             Privilege = "USE CATALOG"
	UseSchema              Privilege = "USE SCHEMA"
)

var (
	onEveryObject = []Privilege{All, Manage, Browse, ReadMetadata}
	createsInside = []Privilege{CreateTable, CreateFunction, CreateSecret, CreateVault}
	onSchema      = slices.Concat(onEveryObject, createsInside,
		[]Privilege{UseSchema, Select, Modify, ApplyTag, Execute, Tokenize, Detokenize})

	grantable = map[Kind][]Privilege{
		Metastore:        {Manage, CreateCatalog, CreateExternalLocation, CreateShare, CreateRecipient, Erase, ManagePrivacy},
		Catalog:          slices.Concat(onSchema, []Privilege{UseCatalog, CreateSchema, ApproveSharing}),
		Schema:           onSchema,
		Table:            slices.Concat(onEveryObject, []Privilege{Select, Modify, ApplyTag}),
		View:             slices.Concat(onEveryObject, []Privilege{Select, ApplyTag}),
		Function:         slices.Concat(onEveryObject, []Privilege{Execute}),
		Pipeline:         onEveryObject,
		Secret:           slices.Concat(onEveryObject, []Privilege{Execute}),
		Vault:            slices.Concat(onEveryObject, []Privilege{Tokenize, Detokenize}),
		ExternalLocation: slices.Concat(onEveryObject, []Privilege{ReadFiles, CreateExternalTable}),
		Share:            {All, Manage, Browse, Select},
		Recipient:        {All, Manage, Browse},
	}

	// olderSpellings maps the privilege names of Databricks' legacy table access control to govd's privileges.
	olderSpellings = map[string]map[Kind][]Privilege{
		"USAGE":                 {Catalog: {UseCatalog, UseSchema}, Schema: {UseSchema}},
		"CREATE":                {Metastore: {CreateCatalog, CreateExternalLocation}, Catalog: {CreateSchema}, Schema: createsInside},
		"CREATE DATABASE":       {Catalog: {CreateSchema}},
		"CREATE VIEW":           {Catalog: {CreateTable}, Schema: {CreateTable}},
		"CREATE NAMED FUNCTION": {Catalog: {CreateFunction}, Schema: {CreateFunction}},
	}
)

// Privileges lists what can be granted on a kind of securable.
func (k Kind) Privileges() []Privilege { return slices.Sorted(slices.Values(grantable[k])) }

// ParsePrivilege gives the privileges that a spelling means on a kind of securable.
func ParsePrivilege(spelling string, on Kind) ([]Privilege, error) {
	name := strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(spelling, "_", " "))), " ")
	if name == "ALL" {
		name = string(All)
	}
	if meant, ok := olderSpellings[name][on]; ok {
		return slices.Clone(meant), nil
	}
	if slices.Contains(grantable[on], Privilege(name)) {
		return []Privilege{Privilege(name)}, nil
	}
	var choices []string
	for _, p := range on.Privileges() {
		choices = append(choices, string(p))
	}
	return nil, fault.New(fault.Invalid, "%s is not a privilege on %s; those are %s",
		personal.Of(name), on, strings.Join(choices, ", "))
}
