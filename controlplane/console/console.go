// Package console renders the operator's read-only pages: the gateways, each subscription's rate against its quota, and
// who is being refused and why. Package diagnosis decides every state that they show, and package admin who may see them.
package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

// maxRendering limits how many pages are rendered at once, and so the load that readers can put on the gateways.
const maxRendering = 4

var (
	//go:embed pages/*.html
	pages embed.FS
	//go:embed pages/console.css
	style string
	//go:embed pages/refresh.js
	script string

	templates = template.Must(template.New("").Funcs(functions).ParseFS(pages, "pages/*.html"))

	// A page may use its own style and script, fetch itself again, and nothing else.
	headers = map[string]string{
		"Content-Type": "text/html; charset=utf-8",
		"Content-Security-Policy": fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
			"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", digest(style), digest(script)),
		"Cache-Control":                "no-store",
		"Cross-Origin-Opener-Policy":   "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin",
		"Referrer-Policy":              "no-referrer",
		"X-Content-Type-Options":       "nosniff",
	}
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Source is the control plane whose console it is.
type Source interface {
	// Config is the configuration in force, or nil before the first.
	Config() *config.Config
	Status(context.Context) *api.StatusResponse
	// Activity asks every gateway that is known.
	Activity(context.Context, *api.ActivityRequest) []Report
}

// Report is one gateway's answer.
type Report = diagnosis.Report

// Console renders pages.
type Console struct {
	source    Source
	flags     []string
	now       func() time.Time
	rendering chan struct{}
	index     atomic.Pointer[cachedIndex]
}

// cachedIndex is the index of one configuration.
type cachedIndex struct {
	*diagnosis.Index
	of *config.Config
}

// New returns the console of a source. The flags are those with which a command of headgate reaches its gateways.
func New(source Source, flags ...string) *Console {
	return &Console{source: source, flags: flags, now: time.Now, rendering: make(chan struct{}, maxRendering)}
}

// page is what the frame around every page needs.
type page struct {
	// Template also says which link of the frame is the current one.
	Template, Title string
	// Query goes back into the search box, and so holds only names that exist.
	Query   string
	Content any

	ControlPlane *api.ControlPlaneStatus
	HeldBack     list[string]
	// Silent are the gateways whose figures are missing.
	Silent   list[string]
	Rendered time.Time
}

// Page is an [admin.Console].
func (c *Console) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	target, err := url.ParseRequestURI(request.GetTarget())
	if err != nil {
		return nil, admin.Invalid("that is not the address of a page")
	}
	select {
	case c.rendering <- struct{}{}:
		defer func() { <-c.rendering }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p, err := c.compose(ctx, target)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, p.Template, p); err != nil {
		return nil, err
	}
	return &api.PageResponse{Status: http.StatusOK, Headers: headers, Body: body.Bytes()}, nil
}

func (c *Console) compose(ctx context.Context, target *url.URL) (p page, err error) {
	query := target.Query()
	r := c.newRequest(ctx, query.Has("all"))
	switch target.Path {
	case admin.OverviewPage:
		p = r.overviewPage()
	case admin.GatewaysPage:
		p = r.gatewaysPage()
	case admin.SubscriptionsPage:
		p = r.subscriptionsPage(query.Get("show"), query.Get("page"))
	case admin.WhyPage:
		p = r.searchPage(query.Get("q"))
	default:
		return page{}, admin.Invalid("the console has no such page")
	}
	p.ControlPlane, p.Rendered = r.status().GetControlPlane(), r.now
	p.HeldBack = firstOf(p.ControlPlane.GetHeldBack(), maxNames, filterLink("configuration"))
	p.Silent = firstOf(r.silent, maxNames, admin.GatewaysPage)
	return p, nil
}

func (c *Console) currentIndex() *diagnosis.Index {
	loaded, cached := c.source.Config(), c.index.Load()
	if cached == nil || cached.of != loaded {
		cached = &cachedIndex{diagnosis.NewIndex(loaded), loaded}
		c.index.Store(cached)
	}
	return cached.Index
}
