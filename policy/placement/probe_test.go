package placement

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"strings"
	"testing"
)

const check = "GET / HTTP/1.1\r\nhost: headgate\r\r\n\r\n"

func TestAProbeEndsWithItsLastByteWhereverItIsSplit(t *testing.T) {
	var p Probe
	for split := range len(check) {
		early, earlyErr := p.Read([][]byte{[]byte(check[:split])})
		if complete, err := p.Read([][]byte{[]byte(check[split:])}); early || !complete || errors.Join(earlyErr, err) != nil {
			t.Errorf("split at %d: %v and %v, then %v and %v", split, early, earlyErr, complete, err)
		}
	}
}

func TestAnythingButAHealthCheckIsRejected(t *testing.T) {
	for _, sent := range []string{check + check, strings.Repeat("x", maxRequest+1)} {
		if complete, err := new(Probe).Read([][]byte{[]byte(sent)}); complete || !errors.Is(err, ErrNotAProbe) {
			t.Errorf("%d bytes: got %v and %v", len(sent), complete, err)
		}
	}
}

func TestAnswersAreHTTP(t *testing.T) {
	for state, want := range map[State]string{Serving: "200 OK", Returning: "200 OKtrue", Down: "503 Service Unavailable"} {
		response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(Answer(state))), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := response.Status + response.Header.Get("X-Envoy-Degraded"); got != want || response.ContentLength != 0 || response.Body.Close() != nil {
			t.Errorf("%v: got %q, of length %d", state, got, response.ContentLength)
		}
	}
}
