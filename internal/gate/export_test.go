package gate

// SharedDecisions is how often the built-in rules were evaluated since the request began to ask about many things.
func (r *Request) SharedDecisions() int { return r.decided.Evaluations() }
