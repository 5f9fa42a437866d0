package store

var ErrNoResume = errNoResume

func (s *Store) HasClient() bool { return s.s3 != nil || s.web != nil }
