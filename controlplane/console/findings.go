package console

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/headgate/headgate/controlplane/diagnosis"
)

// finding is a [diagnosis.Finding] as a page shows it, with each list bounded.
type finding struct {
	diagnosis.Finding
	Command                                          command
	Details, Listeners, Addresses, Gateways, Clients list[string]
}

func (r *request) finding(b listLimits, f diagnosis.Finding) finding {
	const names, details = 2, 3
	return finding{
		Finding: f, Command: r.command(f.Command), Details: limited(b, f.Details, details), Listeners: limited(b, f.Listeners, names),
		Addresses: limited(b, f.Addresses, names), Gateways: limited(b, f.Gateways, names), Clients: limited(b, f.Clients, names),
	}
}

func (r *request) findings(b listLimits, all []diagnosis.Finding, most int) list[finding] {
	return convert(limited(b, all, most), func(f diagnosis.Finding) finding { return r.finding(b, f) })
}

// Key lets the page's script find the same finding after a refresh, though its numbers have changed.
func (f finding) Key() string {
	words := strings.Join(strings.FieldsFunc(f.Title, unicode.IsDigit), "")
	return fmt.Sprintf("%x", crc32.ChecksumIEEE(fmt.Append(nil, words, f.Subscription, f.Username, f.Topic)))
}
