package erasure

import "time"

// BeforeEachStep sets a hook whose error cuts a pass short.
func (s *Service) BeforeEachStep(hook func(step string) error) { s.env.Stepping = hook }

func (s *Service) EndIndexRest() { s.indexer.Resting, s.indexer.Trusting = time.Time{}, time.Time{} }
