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

func (r *request) finding(b bounds, f diagnosis.Finding) finding {
	const names, details = 2, 3
	return finding{
		Finding: f, Command: r.command(f.Command), Details: bounded(b, f.Details, details), Listeners: bounded(b, f.Listeners, names),
		Addresses: bounded(b, f.Addresses, names), Gateways: bounded(b, f.Gateways, names), Clients: bounded(b, f.Clients, names),
	}
}

func (r *request) findings(b bounds, all []diagnosis.Finding, most int) list[finding] {
	return convert(bounded(b, all, most), func(f diagnosis.Finding) finding { return r.finding(b, f) })
}

// Key lets the page's script find the same finding after a refresh, though its numbers have changed.
func (f finding) Key() string {
	words := strings.Join(strings.FieldsFunc(f.Title, unicode.IsDigit), "")
	return fmt.Sprintf("%x", crc32.ChecksumIEEE(fmt.Append(nil, words, f.Subscription, f.Username, f.Topic)))
}
