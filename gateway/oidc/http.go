// Package oidc makes the gateway's calls to identity providers: it verifies clients' tokens against the published keys, and
// fetches the gateway's own token for a cluster.
package oidc

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/headgate/headgate/internal/secret"
)

const (
	// fetchTimeout covers all the requests of one fetch.
	fetchTimeout = 4 * time.Second
	maxDocument  = 1 << 20
	maxHeaders   = 64 << 10
)

// newTransport trusts the authorities in ca or, if that is empty, the system's.
func newTransport(ca string) (http.RoundTripper, error) {
	config, err := secret.TLSConfig(ca)
	if err != nil {
		return nil, err
	}
	// Fetches are minutes apart, so no connection is worth keeping.
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaders}, nil
}

// failingTransport sends nothing. It fails only when the request times out, because the missing secret may be about to arrive.
type failingTransport struct{ cause error }

func (u failingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, u.cause
}

// newClient follows no redirect, which could send a secret, or a request for keys, to an address that nobody has checked.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func getJSON(ctx context.Context, client *http.Client, address string, document any) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers with status %d", address, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", address, err)
	case len(body) > maxDocument:
		return nil, fmt.Errorf("%s answers with more than %d MiB", address, maxDocument>>20)
	}
	if err := json.Unmarshal(body, document); err != nil {
		return nil, fmt.Errorf("%s does not answer with the JSON expected: %w", address, err)
	}
	return response.Header, nil
}
