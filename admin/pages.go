package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/headgate/headgate/api"
)

// The sampling of [api.Flow], which gateways and the console must agree on.
const (
	// Step is the time between two samples of a flow.
	Step = 2 * time.Second
	// LiveSteps is how many samples a live rate is computed from.
	LiveSteps = 3
	// HistorySteps is how many samples are kept.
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

var errTargetTooLong = &Refusal{http.StatusRequestURITooLong, "invalid", "the URL is too long for any page of the console"}

// Console renders a page.
type Console func(context.Context, *api.PageRequest) (*api.PageResponse, error)

func (r router) addConsole(console Console) {
	for _, path := range []string{OverviewPage + "{$}", GatewaysPage, SubscriptionsPage, WhyPage} {
		r.HandleFunc("GET "+path, func(w http.ResponseWriter, call *http.Request) { r.servePage(console, w, call) })
	}
}

func (r router) servePage(console Console, w http.ResponseWriter, call *http.Request) {
	refusal := r.guard.authorizeBrowser(call)
	switch {
	case refusal != nil:
		if offersToken(call) { // a browser's first request has no token, and is not worth an audit record
			r.record(Command{Name: ConsoleLink, Caller: tcpCaller(call, anonymous), Refusal: refusal})
		}
		writePage(w, nil, refusal)
	case len(call.URL.RequestURI()) > maxTarget:
		writePage(w, nil, errTargetTooLong)
	case call.URL.Query().Has(tokenParameter):
		r.guard.exchangeLinkForCookie(w, call)
	default:
		page, err := console(call.Context(), &api.PageRequest{Target: asciiTarget(call)})
		writePage(w, page, RefusalOf(err))
	}
}

// asciiTarget escapes the query again, because protobuf strings must be UTF-8.
func asciiTarget(call *http.Request) string {
	return call.URL.Path + "?" + call.URL.Query().Encode()
}

func writePage(w http.ResponseWriter, page *api.PageResponse, refusal *Refusal) {
	switch refusal {
	case errPassword:
		w.Header().Set("WWW-Authenticate", `Basic realm="Headgate", charset="UTF-8"`)
	case errNoLink: // a browser shows the message, and asks for no password
		w.Header().Set("WWW-Authenticate", "Bearer")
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
