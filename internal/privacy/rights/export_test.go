package rights

// RemembersPeople reports whether the service has any restricted person in memory.
func (s *Service) RemembersPeople() bool { return len(s.cache.entries) > 0 || s.follower.search != nil }
