package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/headgate/headgate/api"
)

// What gateways and the console agree on, about [api.Flow].
const (
	// Step is the time between two samples of a flow.
	Step = 2 * time.Second
	// LiveSteps are the samples that make a live rate.
	LiveSteps = 3
	// HistorySteps are all the samples that are kept.
	HistorySteps = 90
)

// The console's pages.
const (
	OverviewPage      = "/"
	GatewaysPage      = "/gateways"
	SubscriptionsPage = "/subscriptions"
	WhyPage           = "/why"
)

// maxTarget bounds a page's path and query.
const maxTarget = 2 << 10

var (
	errNoPassword = &Refusal{http.StatusForbidden, "no_token_set", "beyond loopback or behind a proxy the console needs an admin token, and none is set"}
	errPassword   = &Refusal{http.StatusUnauthorized, "token", "the console needs the admin token as its password, with any username"}
	errTarget     = &Refusal{http.StatusRequestURITooLong, "invalid", "no page of the console has so long an address"}
)

// Console draws a page.
type Console func(context.Context, *api.PageRequest) (*api.PageResponse, error)

func (r router) addConsole(console Console) {
	serve := func(w http.ResponseWriter, call *http.Request) {
		caller, refusal := r.guard.admitBrowser(call)
		if refusal != nil && (refusal != errPassword || call.Header.Get("Authorization") != "") { // a browser first asks with none
			r.record(Command{Name: "console", Caller: caller, Refusal: refusal})
		}
		target := call.URL.RequestURI()
		if refusal == nil && len(target) > maxTarget {
			refusal = errTarget
		}
		var page *api.PageResponse
		if refusal == nil {
			var err error
			page, err = console(call.Context(), &api.PageRequest{Target: asciiTarget(call)})
			refusal = RefusalOf(err)
		}
		writePage(w, page, refusal)
	}
	for _, path := range []string{OverviewPage + "{$}", GatewaysPage, SubscriptionsPage, WhyPage} {
		r.HandleFunc("GET "+path, serve)
	}
}

// asciiTarget escapes the query anew, since protobuf carries only UTF-8.
func asciiTarget(call *http.Request) string {
	return call.URL.Path + "?" + call.URL.Query().Encode()
}

// admitBrowser also takes the token as HTTP Basic's password. A browser then sends it whichever page asks, so commands never do.
func (g guard) admitBrowser(call *http.Request) (Caller, *Refusal) {
	if _, password, ok := call.BasicAuth(); ok {
		call = call.Clone(call.Context())
		call.Header.Set("Authorization", "Bearer "+password)
	}
	caller, err := g.admit(call, browsing)
	switch refusal := RefusalOf(err); refusal {
	case errToken:
		return caller, errPassword
	case errNoToken:
		return caller, errNoPassword
	default:
		return caller, refusal
	}
}

func writePage(w http.ResponseWriter, page *api.PageResponse, refusal *Refusal) {
	if refusal == errPassword {
		w.Header().Set("WWW-Authenticate", `Basic realm="Headgate", charset="UTF-8"`)
	}
	if refusal != nil {
		http.Error(w, refusal.Message, refusal.Status)
		return
	}
	for name, value := range page.GetHeaders() {
		w.Header().Set(name, value)
	}
	w.WriteHeader(int(page.GetStatus()))
	_, _ = w.Write(page.GetBody()) // the caller may have left
}
