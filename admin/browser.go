package admin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var (
	errPassword = &Refusal{http.StatusUnauthorized, "token", "the console needs the admin token as its password, with any username"}
	errNoLink   = &Refusal{http.StatusUnauthorized, "token", "The console opens with the link that headgate prints at its start. Each start makes a new link.\n" +
		"To get it again, run `headgate console` with -c FILE, --admin HOST:PORT or --control-plane HOST:PORT."}
)

// authorizeBrowser requires the admin token if one is set, and otherwise the generated token. It also accepts them as a password
// or a cookie. Commands accept neither, because a browser sends those whichever page makes the request.
func (g guard) authorizeBrowser(call *http.Request) *Refusal {
	if g.socket {
		return nil
	}
	given := bearerToken(call)
	if _, password, ok := call.BasicAuth(); ok {
		given = password
	}
	token := g.adminToken()
	switch {
	case call.Header.Get("Origin") != "":
		return errBrowser
	case matchesSecret(given, token):
		return nil
	case token != "":
		return errPassword
	case matchesSecret(given, g.generatedToken), matchesSecret(call.URL.Query().Get(tokenParameter), g.generatedToken), g.hasCookie(call):
		return nil
	}
	return errNoLink
}

// offersToken reports whether a request tries a token. Cookies do not count, because a page that is left open sends its old
// cookie every few seconds after a restart.
func offersToken(call *http.Request) bool {
	return call.Header.Get("Authorization") != "" || call.URL.Query().Has(tokenParameter)
}

// exchangeLinkForCookie redirects an authorized browser to the same page, with a cookie and with no token in the URL.
func (g guard) exchangeLinkForCookie(w http.ResponseWriter, call *http.Request) {
	if !g.socket && g.adminToken() == "" {
		http.SetCookie(w, &http.Cookie{
			Name: cookieName(call), Value: g.cookieValue(), Path: "/", HttpOnly: true,
			SameSite: http.SameSiteLaxMode, // Strict would not be sent after a link in a file or on another site
			Secure:   strings.EqualFold(call.Header.Get("X-Forwarded-Proto"), "https"),
		})
	}
	query := call.URL.Query()
	query.Del(tokenParameter)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.Redirect(w, call, (&url.URL{Path: call.URL.Path, RawQuery: query.Encode()}).String(), http.StatusSeeOther)
}

func (g guard) hasCookie(call *http.Request) bool {
	return g.generatedToken != "" && slices.ContainsFunc(call.CookiesNamed(cookieName(call)), func(c *http.Cookie) bool {
		return matchesSecret(c.Value, g.cookieValue())
	})
}

// cookieName includes the port that the browser asked for, because all the ports of a host share their cookies.
func cookieName(call *http.Request) string { return "headgate" + (&url.URL{Host: call.Host}).Port() }

// cookieValue does not reveal the token, because the browser also sends it to the host's other ports.
func (g guard) cookieValue() string {
	mac := hmac.New(sha256.New, []byte(g.generatedToken))
	mac.Write([]byte("console cookie"))
	return hex.EncodeToString(mac.Sum(nil))
}
