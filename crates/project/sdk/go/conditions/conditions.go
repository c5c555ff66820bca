// Package conditions has conditions, as children report them and as an aggregator returns them.
package conditions

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"
)

// Status says whether a condition holds.
type Status string

// The values of Status.
const (
	True    Status = "True"
	False   Status = "False"
	Unknown Status = "Unknown"
)

// StatusOf returns True or False.
func StatusOf(holds bool) Status {
	if holds {
		return True
	}
	return False
}

// UnmarshalJSON also reads a boolean, and true or false in lower case. Any other word is Unknown.
func (s *Status) UnmarshalJSON(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	switch value {
	case true, "True", "true":
		*s = True
	case false, "False", "false":
		*s = False
	default:
		if _, isWord := value.(string); !isWord && value != nil {
			return errors.New("a condition's status must be a string or a boolean")
		}
		*s = Unknown
	}
	return nil
}

// A Condition is an entry of a list of conditions.
//
// The host sets the generation and the time on the conditions that the Aggregation owns, so an
// aggregator leaves those two unset.
type Condition struct {
	Type               string `json:"type"`
	Status             Status `json:"status"`
	Reason             string `json:"reason"`  // The cause, as one CamelCase word for programs.
	Message            string `json:"message"` // The cause, for people.
	ObservedGeneration *int64 `json:"observedGeneration,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"` // In RFC 3339.
}

// Stamped returns a copy with a transition time: that of previous, which may be nil, while the
// status is the same, and now otherwise. It is for a condition that the host does not stamp, such
// as one nested in a status field.
func (c Condition) Stamped(previous *Condition, now time.Time) Condition {
	c.LastTransitionTime = now.UTC().Format(time.RFC3339)
	if previous != nil && previous.Status == c.Status {
		c.LastTransitionTime = cmp.Or(previous.LastTransitionTime, c.LastTransitionTime)
	}
	return c
}

// A List is the type for a field such as a child's status.conditions.
type List []Condition

// UnmarshalJSON reads null, as the list or in it, as nothing, and an absent status as Unknown.
func (l *List) UnmarshalJSON(data []byte) error {
	var entries []*Condition
	if err := json.Unmarshal(data, &entries); err != nil {
		return err
	}
	*l = make(List, 0, len(entries))
	for _, entry := range entries {
		if entry != nil {
			entry.Status = cmp.Or(entry.Status, Unknown)
			*l = append(*l, *entry)
		}
	}
	return nil
}

// Get returns the first condition of this type, or nil.
func (l List) Get(conditionType string) *Condition {
	for at := range l {
		if l[at].Type == conditionType {
			return &l[at]
		}
	}
	return nil
}

// IsTrue reports whether Get finds a condition of this type, with the status True.
func (l List) IsTrue(conditionType string) bool {
	found := l.Get(conditionType)
	return found != nil && found.Status == True
}
