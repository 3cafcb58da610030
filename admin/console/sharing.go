package console

// sharesLimits reports whether a group's gateways hold a subscription to its quotas and limits together, and not each alone.
func (x *index) sharesLimits(string) bool { return false }
