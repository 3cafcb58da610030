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

var errTarget = &Refusal{http.StatusRequestURITooLong, "invalid", "no page of the console has so long an address"}

// Console draws a page.
type Console func(context.Context, *api.PageRequest) (*api.PageResponse, error)

func (r router) addConsole(console Console) {
	serve := func(w http.ResponseWriter, call *http.Request) {
		refusal := r.guard.admitBrowser(call)
		if refusal != nil && offersToken(call) { // a browser first asks with none
			r.record(Command{Name: ConsoleLink, Caller: tcpCaller(call, anonymous), Refusal: refusal})
		}
		if refusal == nil && len(call.URL.RequestURI()) > maxTarget {
			refusal = errTarget
		}
		if refusal == nil && call.URL.Query().Has(tokenParameter) {
			r.guard.exchangeLink(w, call)
			return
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
