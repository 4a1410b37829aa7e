package action

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// CommitInfo is a commit's provenance.
type CommitInfo struct {
	InCommitTimestamp int64          `json:"inCommitTimestamp,omitempty"`
	Timestamp         int64          `json:"timestamp,omitempty"`
	ID                string         `json:"txnId,omitempty"`
	UserName          string         `json:"userName,omitempty"`
	Operation         string         `json:"operation,omitempty"`
	Parameters        map[string]any `json:"operationParameters"`
	Metrics           map[string]any `json:"operationMetrics,omitempty"`
	ReadVersion       *int64         `json:"readVersion,omitempty"`
	IsolationLevel    string         `json:"isolationLevel,omitempty"`
	IsBlindAppend     *bool          `json:"isBlindAppend,omitempty"`
	EngineInfo        string         `json:"engineInfo,omitempty"`
	Tags              map[string]any `json:"tags,omitempty"`
	// Lines is the number of actions that govd wrote. It lets a reader detect a commit file that was
	// truncated at the end of a line.
	Lines int `json:"govdLines,omitempty"`
}

// UnmarshalJSON ignores fields of an unexpected type, since writers may put any JSON in commitInfo.
func (c *CommitInfo) UnmarshalJSON(text []byte) error {
	type plain CommitInfo
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode((*plain)(c))
	if errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil
	}
	return err
}

// Decode parses a JSON log file. Its errors quote nothing from the file.
func Decode(content []byte) ([]Action, error) {
	actions := make([]Action, 0, bytes.Count(content, []byte{'\n'})+1)
	number, promised := 0, 0
	for line := range bytes.Lines(content) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var a Action
		if json.Unmarshal(line, &a) != nil {
			return nil, fmt.Errorf("line %d is cut short or is not a Delta action", number)
		}
		if err := a.Check(); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if a.CommitInfo != nil {
			promised = a.CommitInfo.Lines
		}
		actions = append(actions, a)
	}
	switch {
	case len(actions) == 0:
		return nil, errors.New("it is empty")
	case len(actions) < promised:
		return nil, fmt.Errorf("it is cut short, at %d of %d lines", len(actions), promised)
	}
	return actions, nil
}

// Check returns an error if a file action has no path, or a protocol action has no versions.
func (a Action) Check() error {
	switch {
	case a.Add != nil && a.Add.Path == "", a.Remove != nil && a.Remove.Path == "",
		a.ChangeFile != nil && a.ChangeFile.Path == "", a.Sidecar != nil && a.Sidecar.Path == "":
		return errors.New("a file action has no path")
	case a.Protocol != nil && (a.Protocol.MinReaderVersion < 1 || a.Protocol.MinWriterVersion < 1):
		return errors.New("a protocol action has no versions")
	}
	return nil
}

// Encode gives the JSON of a commit.
func Encode(actions []Action) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, a := range actions {
		if err := encoder.Encode(a); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
