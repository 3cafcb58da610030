//go:build e2e

// Package console_test drives the console in a headless Chromium, in front of real gateways.
package console_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

// These are the names that this browser alone resolves to loopback. It resolves no other.
const reboundHost, proxyHost = "rebound.example", "console.example"

type object = map[string]any

// browser is one tab, spoken to in the DevTools protocol over a pair of pipes.
type browser struct {
	t       *testing.T
	send    *os.File
	answers *os.File
	receive *bufio.Reader
	session string
	calls   int

	// logged are what the page has logged, such as violations of its content security policy. requested is what it has loaded.
	logged, requested []string
	// navigated distinguishes a real page's load from that of the tab's initial blank page.
	navigated, loaded bool
}

func openBrowser(t *testing.T) *browser {
	t.Helper()
	argv := []string{
		cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--hide-scrollbars",
		"--host-resolver-rules=MAP " + reboundHost + " 127.0.0.1, MAP " + proxyHost + " 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		argv = append(argv, "--no-sandbox") // without which it refuses root
	}
	commands, send, err := os.Pipe()
	testbed.Must(t, err)
	answers, replies, err := os.Pipe()
	testbed.Must(t, err)
	cmd := testbed.Command(argv...)
	cmd.ExtraFiles = []*os.File{commands, replies}
	testbed.Must(t, cmd.Start())
	_ = commands.Close()
	_ = replies.Close()
	t.Cleanup(func() {
		_ = send.Close() // Chromium then finishes writing its profile and exits.
		killTimer := time.AfterFunc(testbed.Timeout, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		_ = cmd.Wait()
		killTimer.Stop()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = answers.Close()
	})
	b := &browser{t: t, send: send, answers: answers, receive: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", object{"url": "about:blank"})["targetId"]
	b.session = b.call("Target.attachToTarget", object{"targetId": target, "flatten": true})["sessionId"].(string)
	for _, domain := range []string{"Page", "Log", "Runtime", "Network"} {
		b.call(domain+".enable", nil)
	}
	b.resize(1280, 800)
	return b
}

func (b *browser) call(method string, params object) object {
	b.t.Helper()
	b.calls++
	request := object{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	testbed.Must(b.t, err)
	_, err = b.send.Write(append(text, 0))
	testbed.Must(b.t, err)
	for {
		if m := b.next(); m.ID == b.calls {
			if m.Error != nil {
				b.t.Fatalf("%s: %v", method, m.Error)
			}
			return m.Result
		}
	}
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error object
}

// next reads one message, and records it if it is an event.
func (b *browser) next() (m message) {
	b.t.Helper()
	testbed.Must(b.t, b.answers.SetReadDeadline(time.Now().Add(testbed.Timeout)))
	text, err := b.receive.ReadBytes(0)
	testbed.Must(b.t, err)
	testbed.Must(b.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.frameNavigated":
		b.navigated = testbed.Dig[string](b.t, m.Params, "frame", "url") != "about:blank"
	case "Page.loadEventFired":
		b.loaded = b.navigated
	case "Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled":
		b.logged = append(b.logged, fmt.Sprint(m.Params))
	case "Network.requestWillBeSent":
		b.requested = append(b.requested, testbed.Dig[string](b.t, m.Params, "request", "url"))
	}
	return m
}

// navigating calls act, and returns when the page that it opens has loaded.
func (b *browser) navigating(act func()) {
	b.t.Helper()
	b.navigated, b.loaded = false, false
	for act(); !b.loaded; {
		b.next()
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.navigating(func() { b.call("Page.navigate", object{"url": url}) })
}

func (b *browser) eval(expression string) any {
	b.t.Helper()
	result := b.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true})
	if thrown := result["exceptionDetails"]; thrown != nil {
		b.t.Fatalf("%s: %v", expression, thrown)
	}
	return testbed.Dig[object](b.t, result, "result")["value"]
}

// text is what a reader sees of all that a selector matches, on one line.
func (b *browser) text(selector string) string {
	b.t.Helper()
	text := b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" ")`, selector)).(string)
	return strings.Join(strings.Fields(text), " ")
}

// await waits, without loading the page again, until it says all the phrases there.
func (b *browser) await(selector string, phrases ...string) {
	b.t.Helper()
	testbed.Eventually(b.t, func() error {
		text := b.text(selector)
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				return fmt.Errorf("%s lacks %q: %s", selector, phrase, b.text("body"))
			}
		}
		return nil
	})
}

// awaitRefresh waits until the page's script has drawn it again, with all the phrases.
func (b *browser) awaitRefresh(phrases ...string) {
	b.t.Helper()
	before := b.eval(`document.querySelector("main").dataset.rendered`)
	fresh := fmt.Sprintf(`main:not([data-rendered=%q])`, before)
	b.await(fresh, append(phrases, "Headgate")...) // the footer, which shows that there is such an element
}

func (b *browser) write(text string) {
	b.t.Helper()
	b.eval(`document.getElementById("q").select()`)
	b.call("Input.insertText", object{"text": text})
}

// ask types into the search box and presses Enter.
func (b *browser) ask(text string) {
	b.t.Helper()
	b.write(text)
	b.navigating(func() { b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Enter", "text": "\r"}) })
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.navigating(func() { b.eval(fmt.Sprintf(`document.querySelector(%q).click()`, selector)) })
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": false})
}

func (b *browser) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// wantSelfContained fails if any page so far has logged anything, or has loaded anything from elsewhere.
func (b *browser) wantSelfContained(origin string) {
	b.t.Helper()
	if len(b.logged) > 0 {
		b.t.Errorf("the browser complains: %q", b.logged)
	}
	for _, url := range b.requested {
		if !strings.HasPrefix(url, origin+"/") && !strings.HasPrefix(url, "data:") {
			b.t.Errorf("the page loads %s", url)
		}
	}
}
