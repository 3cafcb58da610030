package policy

// Range returns the values that the setting may have. Where it is switchable, -1 is allowed too and means off.
func (s Setting) Range() (lowest, highest int64, switchable bool) {
	return s.lowest, s.highest, s.switchable
}
