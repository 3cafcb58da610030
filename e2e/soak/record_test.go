//go:build e2e

package soak

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
)

const (
	subject, schemaID = sourcePrefix + "orders-value", 7
	schema            = `{"type": "record", "name": "Order", "fields": [
		{"name": "id", "type": "string"}, {"name": "amount", "type": "long"}, {"name": "email", "type": "string"},
		{"name": "card", "type": "string"}, {"name": "note", "type": "string"}]}`

	redactionKey, redactedCard = "a key of sixteen bytes or more", "****"

	// A round is sent at once, and has as many records for each partition.
	roundSize = 2 * partitions
	// Every bulkyEvery-th round is large: it exceeds a quota, and is too large to be converted on Envoy's worker.
	bulkyEvery, bulkyNote = 20, 20 << 10
)

// A record follows from its producer's name and its number, so that any reader can tell what it should hold.
type record struct {
	producer string
	number   int
}

func (r record) String() string { return fmt.Sprintf("<%s#%d>", r.producer, r.number) }

var recordID = regexp.MustCompile(`<([\w/-]+)#(\d+)>`)

// identify finds a record's id in any of its forms.
func identify(value string) (record, bool) {
	match := recordID.FindStringSubmatch(value)
	if match == nil {
		return record{}, false
	}
	number, err := strconv.Atoi(match[2])
	return record{match[1], number}, err == nil
}

func (r record) partition() int { return r.number % partitions }
func (r record) amount() int64  { return int64(r.number) * 1001 }
func (r record) email() string  { return fmt.Sprintf("customer%d@example.com", r.number) }
func (r record) card() string   { return fmt.Sprintf("4111-%012d", r.number) }

func (r record) note() string {
	size := 16
	if r.number/roundSize%bulkyEvery == bulkyEvery-1 {
		size = bulkyNote
	}
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], uint64(r.number))
	noise := make([]byte, size/2)
	_, _ = rand.NewChaCha8(key).Read(noise)
	return hex.EncodeToString(noise)
}

// A form is how a record is written down in one place.
type form func(record) string

func asJSON(r record) string { return r.json(r.email(), r.card()) }

func asRedactedJSON(r record) string {
	hash := hmac.New(sha256.New, []byte(redactionKey))
	hash.Write([]byte(r.email()))
	return r.json(hex.EncodeToString(hash.Sum(nil)), redactedCard)
}

func (r record) json(email, card string) string {
	return fmt.Sprintf(`{"id":%q,"amount":%d,"email":%q,"card":%q,"note":%q}`, r, r.amount(), email, card, r.note())
}

// asAvro is independent of the gateway's encoder. Go's varints are Avro's.
func asAvro(r record) string {
	appendText := func(to []byte, text string) []byte { return append(binary.AppendVarint(to, int64(len(text))), text...) }
	value := binary.BigEndian.AppendUint32([]byte{0}, schemaID)
	value = binary.AppendVarint(appendText(value, r.String()), r.amount())
	return string(appendText(appendText(appendText(value, r.email()), r.card()), r.note()))
}

// The forms of each topic's records, in Kafka and as consumers get them.
var (
	storedForm   = map[string]form{orders: asAvro, events: asJSON}
	consumedForm = map[string]form{orders: asRedactedJSON, events: asJSON}
)
