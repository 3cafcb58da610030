package admin

import (
	"cmp"
	"os"
)

// StandaloneName is the name of a gateway that is not part of a fleet: its host name and its group.
func StandaloneName(group string) string {
	host, _ := os.Hostname() // empty if it fails
	return cmp.Or(host, "localhost") + "/" + group
}
