package ledger

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// layout is the version of the keys and of all that they hold. Gateways with different ones share nothing.
const layout = "1"

// keySize is the size of an entry's key as it is stored.
const keySize = 16

var tableNames = [ledgerproto.Tables]string{
	ledgerproto.ConnectionTable: "seats", ledgerproto.UserTable: "users", ledgerproto.UnknownUserTable: "nobodies", ledgerproto.AddressTable: "addresses",
}

var errMalformed = errors.New("its answer is malformed")

// keysOf lists a gateway's keys as exchange.lua takes them. The braces put all of a group's in one hash slot.
func keysOf(group string, id ledgerproto.GatewayID) []string {
	prefix := "headgate:" + layout + ":{" + group + "}:"
	keys := []string{prefix + "sums", prefix + "gateways", prefix + "claims:" + hex.EncodeToString(id[:])}
	for _, table := range tableNames {
		keys = append(keys, prefix+table, prefix+table+":order")
	}
	return keys
}

func encode(request *ledgerproto.Request, id ledgerproto.GatewayID, cipher *entryCipher) []string {
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	args := []string{
		hex.EncodeToString(id[:]), decimal(ledgerproto.Lease.Milliseconds()), decimal(ledgerproto.PageSize),
		decimal(request.Serial), decimal(request.Answered), string(packClaims(request.Claims)),
	}
	for table, entries := range request.Writes {
		var writes []byte
		for _, entry := range entries {
			key, body := cipher.encrypt(entry)
			writes = binary.BigEndian.AppendUint64(append(writes, key...), math.Float64bits(float64(entry.TTL.Milliseconds())))
			writes = append(binary.BigEndian.AppendUint16(writes, uint16(len(body))), body...)
		}
		args = append(args, string(writes), decimal(request.After[table]))
	}
	return args
}

func packClaims(claims []ledgerproto.Claim) []byte {
	packed, _ := binary.Append(nil, binary.BigEndian, claims) // fails only for a type of no fixed size
	return packed
}

func decode(fields []valkey.ValkeyMessage, cipher *entryCipher) (*ledgerproto.Reply, error) {
	if len(fields) != 5+2*ledgerproto.Tables {
		return nil, errMalformed
	}
	valid := true
	number := func(i int) int64 {
		valid = valid && fields[i].IsInt64()
		n, _ := fields[i].ToInt64()
		return n
	}
	text := func(i int) []byte {
		valid = valid && fields[i].IsString()
		if !valid {
			return nil
		}
		s, _ := fields[i].ToString()
		return []byte(s)
	}
	reply := &ledgerproto.Reply{Now: time.UnixMicro(number(0)), Created: time.UnixMicro(number(1)), Joined: time.UnixMicro(number(2)), Gateways: int(number(3))}
	grants := text(4)
	reply.Grants = make([]ledgerproto.Grant, len(grants)/binary.Size(ledgerproto.Grant{}))
	if _, err := binary.Decode(grants, binary.BigEndian, reply.Grants); err != nil {
		return nil, errMalformed
	}
	for table := range ledgerproto.Table(ledgerproto.Tables) {
		at := 5 + 2*int(table)
		reply.Read[table], reply.Updates[table] = number(at), unpackUpdates(table, text(at+1), cipher)
	}
	if !valid {
		return nil, errMalformed
	}
	return reply, nil
}

// unpackUpdates leaves out the entries that the cipher cannot decrypt.
func unpackUpdates(table ledgerproto.Table, packed []byte, cipher *entryCipher) (updates []ledgerproto.Entry) {
	const head = keySize + 2
	for len(packed) >= head {
		end := head + int(binary.BigEndian.Uint16(packed[keySize:]))
		if end > len(packed) {
			break
		}
		if key, body := packed[:keySize], packed[head:end]; table == ledgerproto.ConnectionTable {
			updates = append(updates, ledgerproto.Entry{Key: key, Body: body})
		} else if body, ok := cipher.decrypt(key, body); ok {
			updates = append(updates, ledgerproto.Entry{Body: body})
		}
		packed = packed[end:]
	}
	return updates
}
