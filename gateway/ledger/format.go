package ledger

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/headgate/headgate/filter/ledgerproto"

	"github.com/valkey-io/valkey-go"
)

// layout is the version of the keys and of all that they hold. Gateways with different ones share nothing.
const layout = "1"

// keySize is that of a notice's key as it is stored.
const keySize = 16

var boardNames = [ledgerproto.Tables]string{
	ledgerproto.ConnectionTable: "seats", ledgerproto.UserTable: "users", ledgerproto.UnknownUserTable: "nobodies", ledgerproto.AddressTable: "addresses",
}

var errMalformed = errors.New("its answer is malformed")

// keysOf lists a gateway's keys as exchange.lua takes them. The braces put all of a group's in one hash slot.
func keysOf(group string, id ledgerproto.GatewayID) []string {
	prefix := "headgate:" + layout + ":{" + group + "}:"
	keys := []string{prefix + "sums", prefix + "gateways", prefix + "claims:" + hex.EncodeToString(id[:])}
	for _, board := range boardNames {
		keys = append(keys, prefix+board, prefix+board+":order")
	}
	return keys
}

func encode(request *ledgerproto.Request, id ledgerproto.GatewayID, seal *noticeCipher) []string {
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	args := []string{
		hex.EncodeToString(id[:]), decimal(ledgerproto.Lease.Milliseconds()), decimal(ledgerproto.PageSize),
		decimal(request.Serial), decimal(request.Answered), string(packClaims(request.Claims)),
	}
	for board, notices := range request.Writes {
		var posts []byte
		for _, notice := range notices {
			key, body := seal.encrypt(notice)
			posts = binary.BigEndian.AppendUint64(append(posts, key...), math.Float64bits(float64(notice.TTL.Milliseconds())))
			posts = append(binary.BigEndian.AppendUint16(posts, uint16(len(body))), body...)
		}
		args = append(args, string(posts), decimal(request.After[board]))
	}
	return args
}

func packClaims(claims []ledgerproto.Claim) []byte {
	packed, _ := binary.Append(nil, binary.BigEndian, claims) // fails only for a type of no fixed size
	return packed
}

func decode(fields []valkey.ValkeyMessage, seal *noticeCipher) (*ledgerproto.Reply, error) {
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
	for board := range ledgerproto.Table(ledgerproto.Tables) {
		at := 5 + 2*int(board)
		reply.Read[board], reply.Updates[board] = number(at), unpackNews(board, text(at+1), seal)
	}
	if !valid {
		return nil, errMalformed
	}
	return reply, nil
}

// unpackNews leaves out the notices that are not under this seal.
func unpackNews(board ledgerproto.Table, packed []byte, seal *noticeCipher) (news []ledgerproto.Entry) {
	const head = keySize + 2
	for len(packed) >= head {
		end := head + int(binary.BigEndian.Uint16(packed[keySize:]))
		if end > len(packed) {
			break
		}
		if key, body := packed[:keySize], packed[head:end]; board == ledgerproto.ConnectionTable {
			news = append(news, ledgerproto.Entry{Key: key, Body: body})
		} else if body, ok := seal.decrypt(key, body); ok {
			news = append(news, ledgerproto.Entry{Body: body})
		}
		packed = packed[end:]
	}
	return news
}
