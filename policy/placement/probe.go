package placement

import "errors"

const (
	endOfRequest = "\r\n\r\n"
	// maxRequest is many times what a health check sends.
	maxRequest = 4 << 10
)

// ErrNotAProbe is for a peer that sends more than one short request at a time.
var ErrNotAProbe = errors.New("the peer is not a health check")

// Probe reads one connection's health checks. Each is an HTTP/1.1 request with no body, whose content is ignored.
type Probe struct {
	size, matched int
}

// Read takes the bytes that have arrived, and reports whether they complete a request.
func (p *Probe) Read(chunks [][]byte) (complete bool, err error) {
	for _, chunk := range chunks {
		for _, b := range chunk {
			p.size++
			if complete || p.size > maxRequest {
				return false, ErrNotAProbe
			}
			switch b {
			case endOfRequest[p.matched]:
				p.matched++
			case endOfRequest[0]:
				p.matched = 1
			default:
				p.matched = 0
			}
			complete = p.matched == len(endOfRequest)
			if complete {
				*p = Probe{}
			}
		}
	}
	return complete, nil
}

// Answer returns the HTTP response to a health check of a gateway in that state. Envoy sees a returning gateway as degraded.
func Answer(state State) []byte {
	head := "HTTP/1.1 503 Service Unavailable"
	switch state {
	case Serving:
		head = "HTTP/1.1 200 OK"
	case Returning:
		head = "HTTP/1.1 200 OK\r\nx-envoy-degraded: true"
	}
	return []byte(head + "\r\ncontent-length: 0" + endOfRequest)
}
