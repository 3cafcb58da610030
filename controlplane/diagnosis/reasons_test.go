package diagnosis

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

var (
	// The filter gives a reason where it makes an error, or among the constants for refusals.
	madeReason   = regexp.MustCompile(`reason\.(?:Errorf|Wrap)\("(\w+)"`)
	refusalBlock = regexp.MustCompile(`(?is)// [^\n]*reasons? for [^\n]*refus[^\n]*\nconst (\(.*?\n\)|[^\n]*)`)
	constant     = regexp.MustCompile(`= "(\w+)"`)
)

// harmless are the reasons of connections that simply ended, which the console leaves out.
var harmless = []string{"client", "reset", "idle", "drain", "displaced"}

func TestEveryReasonOfTheFilterIsExplained(t *testing.T) {
	source, given := os.DirFS("../../filter"), []string{"malformed", "request_limit"}
	testbed.Must(t, fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		matches := madeReason.FindAllSubmatch(text, -1)
		for _, block := range refusalBlock.FindAll(text, -1) {
			matches = append(matches, constant.FindAllSubmatch(block, -1)...)
		}
		for _, match := range matches {
			given = append(given, string(match[1]))
		}
		return err
	}))
	for _, reason := range given {
		if w := reasons[reason]; (w.title == "" || w.advice == "") && !slices.Contains(harmless, reason) {
			t.Errorf("reasons.go does not say what %s means and what to do about it", reason)
		}
	}
	for reason := range reasons {
		if !slices.Contains(given, reason) {
			t.Errorf("the filter never gives the reason %s", reason)
		}
	}
}

func TestEveryBudgetIsExplainedAndNamesItsSetting(t *testing.T) {
	for r := range policy.Resources {
		if e := explain("throttled", r.String()); budgets[r].title == "" || e.title != budgets[r].title || !strings.Contains(e.advice, r.Setting()) {
			t.Errorf("%s is explained as %+v", r, e)
		}
	}
}
