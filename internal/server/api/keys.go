package api

// MasterKeyRotation is the outcome of rotating the master key.
type MasterKeyRotation struct {
	Rewrapped int  `json:"rewrapped" doc:"How many keys are now wrapped under the new master key"`
	Scrubbed  bool `json:"scrubbed" doc:"False if the metastore's log may for a while still hold keys as the old master key wrapped them"`
}
