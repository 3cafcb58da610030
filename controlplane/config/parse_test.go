package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	f := newFolder(t)
	want := f.load(t, validConfig).Groups[0].Listeners[0].Policy
	windows := strings.ReplaceAll(validConfig, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	testbed.Must(t, err)
	for name, text := range map[string]string{
		"CRLF":               windows,
		"CR":                 strings.ReplaceAll(validConfig, "\n", "\r"),
		"byte-order mark":    "\ufeff" + validConfig,
		"UTF-16":             utf16,
		"no final line end":  strings.TrimSpace(validConfig),
		"trailing spaces":    strings.ReplaceAll(validConfig, "\n", "  \n"),
		"document markers":   "---\n" + validConfig + "---\n",
		"comments":           strings.ReplaceAll(validConfig, "\n", " # “Zürich”\u00a0剑\n"),
		"quoted number":      edited(t, "9193", `"9193"`),
		"leading zero":       edited(t, "9193", "09193"),
		"anchors and merges": edited(t, "produce: [orders]", "<<: {produce: &all [orders], consume: []}", lastLine, "consume: *all"),
	} {
		if got := f.load(t, text).Groups[0].Listeners[0].Policy; !proto.Equal(got, want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestBrokenYAMLIsReportedAtTheLineOfTheError(t *testing.T) {
	newFolder(t).rejects(t, []change{
		{"tab", "        " + bindLine, "\t" + bindLine + " #!", "indented with a tab, which YAML forbids; use spaces"},
		{"indented too little", " " + bindLine, bindLine + " #!", "check the indentation"},
		{"open bracket", lastLine, "consume: [orders #!", "close the bracket"},
		{"open quote", lastLine, `consume: ["orders] #!`, "a quote is never closed"},
		{"bare star", lastLine, "consume: [*] #!", "put it in quotes"},
		{"password like an alias", passwordRef + "}", "*" + password + "} #!", "put it in quotes"},
		{"Latin-1", "  acme:", "  acme: #! Z\xfcrich", "save the file as UTF-8"},
		{"second document", "subscriptions:", "--- #!\nsubscriptions:", "remove the --- and merge them"},
		{"code fence", "clusters:", "```yaml #!\nclusters:", "Markdown fence; remove it"},
		{"no-break space after a colon", "cluster: main", "cluster:\u00a0main #!", "invisible character here (U+00A0)"},
		{"no-break space before a key", "groups:", "\u00a0extra: 1 #!\ngroups:", "invisible character here (U+00A0)"},
		{"zero-width space in a value", "- {username: acme,", "- {username: acme\u200b, #!\n        ", "invisible character here (U+200B)"},
		{"curly quotes", "- {username: acme,", "- {username: “acme”, #!\n        ", `“ is not a quote character in YAML; use " instead`},
		{"template", "source: internal.orders.v3", "source: {{ .Source }} #!", "cannot be a mapping; write text"},
		{"tag", passwordRef + "}", "!vault {path: a}} #!", "YAML tags are not supported"},
		{"merge of a value", lastLine, "<<: orders #!", "<< merges only mappings"},
		{"nothing", validConfig, "#!\n", "needs at least clusters and groups"},
		{"a list", validConfig, "- clusters #!\n", "cannot be a list"},
	})
}

func TestInputPastALimitIsRejected(t *testing.T) {
	f := newFolder(t)
	_, err := config.Load(f.write(t, "large.yaml", validConfig+strings.Repeat("#\n", 8<<20)))
	if err == nil || !strings.Contains(err.Error(), "larger than 16 MiB") {
		t.Errorf("a large file: got %v", err)
	}

	// Each subscription repeats one list of 2,000 long names.
	var aliased strings.Builder
	aliased.WriteString(validConfig + "  first: {keepIds: &many [" + strings.Repeat(strings.Repeat("a", 640)+",", 2000) + "]}\n")
	for i := range 2000 {
		fmt.Fprintf(&aliased, "  s%d: {keepIds: *many}\n", i)
	}
	if problems := f.loadErrors(t, aliased.String()); len(problems) != 1 || !strings.Contains(problems[0].Message, "more than 2000000 values") {
		t.Errorf("many aliases: got %d problems, the first %v", len(problems), problems[0])
	}
}

func TestAMappingMayMergeItself(t *testing.T) {
	newFolder(t).load(t, edited(t, "  acme:", "  acme: &self\n    <<: *self"))
}

func TestAMissingFileIsAnOrdinaryError(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "absent.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzAFileLoadsOrIsRejectedWithALine(f *testing.F) {
	f.Add(validConfig)
	f.Add("clusters: &a {main: *a, <<: *a}\ngroups: {g: {listeners: {l: {sni: {}, tls: {key: ~}}}}}")
	f.Add("subscriptions: {a: {credentials: [{verifier: x, expires: 1}], listeners: [g/l], keepIds: [a]}}")
	scratch := folder(f.TempDir())
	f.Fuzz(func(t *testing.T, text string) {
		// This load reads no secret, so the fuzzer cannot name a file to open.
		loaded, err := config.LoadWithoutSecrets(scratch.write(t, "headgate.yaml", text))
		if err == nil {
			for _, group := range loaded.Groups {
				for _, listener := range group.Listeners {
					if listener.Routing() == nil || !listener.Bind.IsValid() {
						t.Errorf("listener %s loaded, and cannot serve", listener.Name)
					}
				}
			}
			return
		}
		problems, _ := errors.AsType[config.Problems](err)
		if len(problems) == 0 || problems[0].Line < 1 {
			t.Errorf("rejected without a line number: %v", err)
		}
	})
}
