// Package console draws the operator's read-only pages: the gateways, each subscription's rate against its quota, and
// who is being turned away and why. It opens no socket; package admin decides who may look.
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
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/internal/safe"
)

// maxDrawing pages at once bounds what readers can ask of the gateways. The rest wait.
const maxDrawing = 4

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

// Report is one gateway's answer. Activity is nil if it gave none.
type Report struct {
	Gateway, Group string
	*api.Activity
}

// Console draws pages.
type Console struct {
	source  Source
	drawing chan struct{}
	index   atomic.Pointer[index]
}

// New returns the console of a source.
func New(source Source) *Console {
	return &Console{source: source, drawing: make(chan struct{}, maxDrawing)}
}

// page is what the frame around every page needs.
type page struct {
	// Template also says which link of the frame is the current one.
	Template, Title string
	// Query goes back into the search box, and so holds only names that exist.
	Query   string
	Content any
	Status  *api.StatusResponse
	// Unheard are the gateways whose figures are missing.
	Unheard []string
	Drawn   time.Time
}

// visit is the drawing of one page.
type visit struct {
	*index
	now      time.Time
	activity func(*api.ActivityRequest) []Report
	status   func() *api.StatusResponse
}

// Page is an [admin.Console].
func (c *Console) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	target, err := url.ParseRequestURI(request.GetTarget())
	if err != nil {
		return nil, admin.Invalid("that is not the address of a page")
	}
	select {
	case c.drawing <- struct{}{}:
		defer func() { <-c.drawing }()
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
	// The status is gathered meanwhile, so that a silent gateway is waited for once less.
	var (
		status   *api.StatusResponse
		gathered = make(chan struct{})
		unheard  []string
	)
	safe.Go(func() {
		defer close(gathered)
		status = c.source.Status(ctx)
	})
	v := &visit{index: c.currentIndex(), now: time.Now()}
	v.status = func() *api.StatusResponse {
		<-gathered
		return status
	}
	v.activity = func(request *api.ActivityRequest) []Report {
		reports := c.source.Activity(ctx, request)
		unheard = unheardIn(reports)
		return reports
	}
	switch query := target.Query(); target.Path {
	case admin.OverviewPage:
		p = v.overviewPage()
	case admin.GatewaysPage:
		p = page{Template: "gateways", Title: "Gateways", Content: v.groups()}
	case admin.SubscriptionsPage:
		p = v.subscriptionsPage(query.Get("page"))
	case admin.WhyPage:
		p = v.whyPage(query.Get("q"))
	default:
		err = admin.Invalid("the console has no such page")
	}
	p.Status, p.Unheard, p.Drawn = v.status(), unheard, v.now
	return p, err
}

func unheardIn(reports []Report) (gateways []string) {
	for _, r := range reports {
		if r.Activity == nil {
			gateways = append(gateways, r.Gateway)
		}
	}
	return gateways
}

func (c *Console) currentIndex() *index {
	loaded, known := c.source.Config(), c.index.Load()
	if known == nil || known.of != loaded {
		known = newIndex(loaded)
		c.index.Store(known)
	}
	return known
}
