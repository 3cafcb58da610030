package audit

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

const (
	// maxDetail bounds a text that may quote a client.
	maxDetail  = 512
	timeFormat = "2006-01-02T15:04:05.000Z"
)

// Subject is what events are grouped by, together with their address. Its values come from the code and the policy, never from
// a client, so their number is bounded.
type Subject struct {
	Event        string `json:"event"`
	Reason       string `json:"reason,omitempty"`
	Listener     string `json:"listener,omitempty"`
	Subscription string `json:"subscription,omitempty"`
	Username     string `json:"username,omitempty"`
	VirtualTopic string `json:"virtualTopic,omitempty"`
	Command      string `json:"command,omitempty"`
	Operator     string `json:"operator,omitempty"`
}

// Entry is one event.
type Entry struct {
	Subject
	From netip.AddrPort
	// ClientID and Library are the client's own text, so they do not make events differ.
	ClientID, Library string
	// Detail may quote a client. It is an error so that no text is made for an event that is only counted.
	Detail error
	// Change is set for an operator's command that changed something. Such commands each get a line, even if they are identical.
	Change *Change
}

// Change is what an operator asked for, and what came of it.
type Change struct {
	Request  json.RawMessage `json:"request"`
	Affected int             `json:"affected"`
}

// line stands for Count events, of which the last was at Time.
type line struct {
	Time    timestamp `json:"time"`
	Gateway string    `json:"gateway"`
	Subject
	Address  netip.Addr `json:"address,omitzero"`
	Port     uint16     `json:"port,omitzero"`
	ClientID string     `json:"clientId,omitempty"`
	Library  string     `json:"library,omitempty"`
	Detail   string     `json:"detail,omitempty"`
	*Change
	Count int64     `json:"count"`
	Since timestamp `json:"since,omitzero"`
}

type timestamp time.Time

func (m timestamp) MarshalText() ([]byte, error) {
	return time.Time(m).UTC().AppendFormat(nil, timeFormat), nil
}

func truncate(detail error) string {
	if detail == nil {
		return ""
	}
	text := detail.Error()
	if len(text) > maxDetail {
		return strings.ToValidUTF8(text[:maxDetail], "") + "..."
	}
	return text
}

func (l *line) appendTo(out []byte) ([]byte, error) {
	text, err := json.Marshal(l)
	if err != nil {
		return out, err
	}
	return append(AppendPrintable(out, text), '\n'), nil
}

// AppendPrintable appends compact JSON, and escapes what JSON allows and a terminal would act on, such as C1 controls and
// changes of direction.
func AppendPrintable(out, text []byte) []byte {
	for _, r := range string(text) {
		if unicode.IsPrint(r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
