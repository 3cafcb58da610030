//go:build e2e

package console_test

import (
	"encoding/base64"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/internal/testbed"
)

var screenshots = flag.String("screenshots", "", "save pictures of the pages in this `folder`")

// screenshot saves the whole page, in both schemes, if pictures are wanted.
func (b *browser) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	b.resize(1280, int(b.eval(`Math.ceil(document.body.getBoundingClientRect().height)`).(float64)))
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		png, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", nil)["data"].(string))
		testbed.Must(b.t, err)
		testbed.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o644))
	}
}

func TestTheDemosConsoleShowsItsTour(t *testing.T) {
	t.Parallel()
	b := openBrowser(t) // first, since the tour's lock lasts only a minute
	demo := testbed.Start(t, "the demo", "env", "TMPDIR="+t.TempDir(), testbed.CLI(t), "demo", "--stay", "--envoy", testbed.Envoy(t))
	demo.AwaitLog("until Ctrl-C")
	printed := regexp.MustCompile(`The console is at ((\S+)/\?token=\S+)`).FindStringSubmatch(demo.Log())
	link, origin := printed[1], printed[2]

	b.open(link)
	b.write("half-typed")
	b.await(".tiles", "1 of 1 gateways healthy", "1 locked")
	b.await(`[data-subscription="rookie"]`, "Locked for another", "headgate unlock -c ", "Wrong password")
	b.await(`[data-subscription="acme"]`, "Refused a topic that it was not granted")
	b.await(`[data-subscription="umbrella"]`, "Throttled to its produce quota of 100 records/s")
	b.await(".rates", "globex clicks produce", "of 100 records/s", "initech clicks consume", "of 16 KiB/s")
	b.awaitRefresh("Live rates")
	if typed := b.eval(`document.getElementById("q").value`); typed != "half-typed" {
		t.Errorf("after a refresh, the search box holds %q", typed)
	}

	backgrounds := map[any]bool{}
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		backgrounds[b.eval(`getComputedStyle(document.body).backgroundColor`)] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark have the backgrounds %v", backgrounds)
	}
	b.resize(390, 800)
	if wide := b.eval(`document.documentElement.scrollWidth`); wide != 390.0 {
		t.Errorf("on a screen of 390 pixels, the page takes %v", wide)
	}
	b.resize(1280, 800)
	if *screenshots != "" {
		time.Sleep(admin.HistorySteps * admin.Step / 6) // for the charts to have something to show
	}
	b.open(origin + "/")
	b.screenshot("overview")

	b.click(`.rates a[href$="globex"]`)
	b.await(".verdict", "globex is connected Connected. No problem was found")
	b.screenshot("connected")
	b.ask("rookie")
	b.await(".verdict", "rookie is being refused Locked for another")
	b.screenshot("locked")
	b.wantSelfContained(origin)

	demo.Stop()
	b.await("#stale:not([hidden])", "out of date")
}
