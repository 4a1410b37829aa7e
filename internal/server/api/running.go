package api

import "time"

// RunningStatement is a statement or other request that is in progress.
type RunningStatement struct {
	ID        string    `json:"id" doc:"The id of its audit event"`
	User      string    `json:"user"`
	Started   time.Time `json:"started"`
	Action    string    `json:"action"`
	Statement string    `json:"statement,omitempty" doc:"Its text, without its values"`
	RequestID string    `json:"request_id,omitempty"`
}

// RunningStatements lists the statements in progress, oldest first.
type RunningStatements struct {
	Statements []RunningStatement `json:"statements"`
}
