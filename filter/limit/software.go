package limit

// Software is what a client says of itself. Both are the client's own text, cut to a bounded length.
type Software struct {
	// ClientID is from its first request. Library is a name and a version from ApiVersions, as in "librdkafka 2.0.2".
	ClientID, Library string
}

// Software may be called from any goroutine. Some clients name their library only after they have authenticated.
func (s *Seat) Software() Software {
	if software := s.software.Load(); software != nil {
		return *software
	}
	return Software{}
}

// SetSoftware may be called on nil.
func (s *Seat) SetSoftware(software Software) {
	if s != nil {
		s.software.Store(&software)
	}
}
