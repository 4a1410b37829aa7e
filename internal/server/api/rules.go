package api

// GovernanceFile is a governance file to plan or apply.
type GovernanceFile struct {
	File      string            `json:"file" doc:"Its SQL"`
	Variables map[string]string `json:"variables,omitempty" doc:"The text that each :name stands for"`
	Digest    string            `json:"digest,omitempty" doc:"To apply: the digest of a plan. Nothing is applied if the plan is now another."`
}

// ExportedRules are the rules in force.
type ExportedRules struct {
	File string `json:"file" doc:"A governance file"`
}
