package acl

import "time"

// Grant is one privilege granted or denied to one principal on one securable.
type Grant struct {
	Securable string
	Principal string
	Privilege Privilege
	Deny      bool
	// Until is when the grant expires. Zero means never.
	Until time.Time

	// requested, unless zero, is when what approved access requests gave ends, and standing is then when the grant
	// would expire without them. Until is the later of the two. Both are in Unix milliseconds.
	requested, standing int64
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// Lapsed reports whether the grant has expired by a time.
func (g Grant) Lapsed(at time.Time) bool { return !g.Until.IsZero() && !g.Until.After(at) }

// RequestedUntil is when what approved access requests added to the grant ends. It is zero if none added anything.
func (g Grant) RequestedUntil() time.Time { return timeOf(g.requested) }

// Standing returns the grant as it would be had no access request been approved. If only requests gave it, the result
// has lapsed.
func (g Grant) Standing() Grant {
	if g.requested != 0 {
		g.Until, g.requested, g.standing = timeOf(g.standing), 0, 0
	}
	return g
}

// Requested returns the grant with an approved access request added. That can only make it last longer, and leaves
// Standing as it was.
func (g Grant) Requested(until time.Time) Grant {
	g.requested, g.standing = max(g.requested, until.UnixMilli()), millis(g.Standing().Until)
	if g.standing != 0 {
		g.Until = timeOf(max(g.requested, g.standing))
	}
	return g
}
