package admin

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
)

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
}

func TestWhoMaySeeTheConsole(t *testing.T) {
	for name, c := range map[string]struct {
		loopback           bool
		token, method, url string
		authorization, via string
		want               int
		audited            bool
	}{
		"loopback, with no token":                         {loopback: true, url: "http://localhost/", want: 401},
		"loopback, by DNS rebinding":                      {loopback: true, url: "http://evil.example/why?q=acme", want: 401},
		"loopback, with a guessed link":                   {loopback: true, url: "http://localhost/?token=guess", want: 401, audited: true},
		"the generated token":                             {url: "http://gateway/", authorization: "Bearer " + generated, want: 200},
		"the generated token, once an admin token is set": {token: token, url: "http://gateway/?token=" + generated, authorization: basic(generated), want: 401, audited: true},
		"loopback, without the admin token":               {loopback: true, token: token, url: "http://127.0.0.1/", want: 401},
		"a proxy's name, without the admin token":         {loopback: true, token: token, url: "http://console.example/", want: 401},
		"a proxy's name, with the admin token":            {loopback: true, token: token, url: "http://console.example/", via: "1.1 proxy", authorization: basic(token), want: 200},
		"remote, without the admin token":                 {token: token, url: "http://gateway/", want: 401},
		"the admin token as a password":                   {token: token, url: "http://gateway/gateways", authorization: basic(token), want: 200},
		"the admin token as a bearer token":               {token: token, url: "http://gateway/", authorization: "Bearer " + token, want: 200},
		"a wrong password":                                {token: token, url: "http://gateway/", authorization: basic("guess"), want: 401, audited: true},
		"an empty password, with no admin token":          {url: "http://gateway/", authorization: basic(""), want: 401, audited: true},
		"a POST to a page":                                {loopback: true, method: "POST", url: "http://localhost/", want: 405},
		"a URL that is too long":                          {loopback: true, url: "http://localhost/why?q=" + strings.Repeat("x", maxTarget), authorization: basic(generated), want: 414},
		"the console's password on a command":             {token: token, method: "POST", url: "http://gateway/v1/kick", authorization: basic(token), want: 401, audited: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, f := newServer(c.token)
			s.Console = func(context.Context, *api.PageRequest) (*api.PageResponse, error) {
				f.calls.Add(1)
				return &api.PageResponse{Status: http.StatusOK}, nil
			}
			got := send(s, guard{loopback: c.loopback, token: s.Token, generatedToken: generated}, c.method, c.url, "", "Authorization", c.authorization, "Via", c.via)
			if got.Code != c.want || f.calls.Load() > 0 != (c.want == 200) || len(f.recorded) > 0 != c.audited {
				t.Errorf("got %d %s, with %d calls and %d records", got.Code, got.Body, f.calls.Load(), len(f.recorded))
			}
			if challenge := got.Header().Get("WWW-Authenticate"); c.want == 401 && c.method == "" && strings.HasPrefix(challenge, "Basic ") != (c.token != "") {
				t.Errorf("the challenge is %q", challenge)
			}
		})
	}
}
