package apis

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// consuming gives a subscription that consumes these sources, by virtual name.
func consuming(t failer, sources map[string]string) (*policy.Catalog, *policy.Subscription) {
	spec := newSpec(nil, nil)
	spec.VirtualTopics = map[string]*api.PolicyTopic{}
	for name, source := range sources {
		spec.VirtualTopics[name] = &api.PolicyTopic{Source: source, Consume: &api.ConsumeControls{}}
		spec.Subscriptions["acme"].Consume = append(spec.Subscriptions["acme"].Consume, name)
	}
	s := sessionUnder(t, spec)
	return s.Catalog, s.Subscription
}

func whole(regex string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + regex + `)$`) }

func drawRegex(t *rapid.T, depth int) string {
	atoms := []string{
		"a", "b", "_", `\.`, "-", "ab", "(?i:A)", "(?i:aB)", ".", ".*", "[^a]", "[a-c_]", "[-.0]", `\w`, `\W`, "^", "$", `\b`, `\B`, "(?m:^)", "", "#",
	}
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	shape := rapid.SampledFrom([]string{"@", "@@", "@@@", "@.*", "(@|@)", "(?:@)*", "(@)+", "(@)??", "(@){2}", "(@){1,3}"}).Draw(t, "shape")
	for strings.Contains(shape, "@") {
		shape = strings.Replace(shape, "@", drawRegex(t, depth-1), 1)
	}
	return shape
}

func TestASourceRegexMatchesTheSourcesOfTheNamesThatTheClientsMatches(t *testing.T) {
	suffixes := []string{""}
	for i := 0; len(suffixes[i]) < 3; i++ {
		for _, c := range "abB_.-" {
			suffixes = append(suffixes, suffixes[i]+string(c))
		}
	}
	type grant struct {
		name, stem, source string
		catalog            *policy.Catalog
		subscription       *policy.Subscription
	}
	var grants []grant
	for _, name := range []string{"*", "a*", "ab.*", "ab"} {
		for _, stem := range []string{"", "_", "s.", "s"} {
			g := grant{name: name, stem: stem, source: stem + "*"}
			if name == "ab" {
				g.source = stem + "a"
			}
			g.catalog, g.subscription = consuming(t, map[string]string{name: g.source})
			grants = append(grants, g)
		}
	}
	matched := 0
	rapid.Check(t, func(t *rapid.T) {
		regex := "(?:" + drawRegex(t, rapid.IntRange(0, 3).Draw(t, "depth")) + ")"
		clients := whole(regex)
		for _, g := range grants {
			translated, _, err := sourceRegex(regex, g.subscription)
			expectError(t, err, nil)
			expect(t, "the client's regex", clientRegex(&translated), &regex)
			brokers := whole(translated)
			for _, suffix := range suffixes {
				if suffix == "" && (g.name == "*" || g.stem == "") || suffix == "." || suffix == ".." {
					continue // no topic can have these names
				}
				topic := g.catalog.BySource(g.subscription, policy.Consume, g.stem+suffix)
				want := topic != nil && clients.MatchString(topic.Name)
				if brokers.MatchString(g.stem+suffix) != want {
					t.Fatalf("with %s as %s, %s should match %q: %t", g.source, g.name, translated, g.stem+suffix, want)
				}
				if want {
					matched++
				}
			}
		}
	})
	if matched == 0 {
		t.Error("no regex matched any name")
	}
}

func TestABadOrHugeRegexIsRefused(t *testing.T) {
	subscription := newSession(t, producible, consumable).Subscription
	for regex, why := range map[string]string{
		"orders(":                           "missing closing )",
		"(?=orders)":                        "unsupported Perl syntax",
		strings.Repeat("a", MaxRegexSize+1): errRegexTooLarge.Error(),
		strings.Repeat("a{0,1000}", 400):    errRegexTooLarge.Error(),
		`(?i)[B-\x{1E942}]`:                 errRegexNotASCII.Error(),
		`\pL+`:                              errRegexNotASCII.Error(),
		"caf\xe9":                           errRegexNotASCII.Error(),
		"(.?){900}":                         errRegexTooWide.Error(),
	} {
		if _, steps, err := sourceRegex(regex, subscription); err == nil || !strings.Contains(err.Error(), why) || steps > 2*maxRegexSteps {
			t.Errorf("%.40s: %v after %d steps", regex, err, steps)
		}
	}
	_, _, err := sourceRegex(strings.Repeat("a", MaxRegexSize), subscription)
	expectError(t, err, nil)
}

func TestARegexMayMatchAThousandVirtualTopics(t *testing.T) {
	for topics, want := range map[int]error{1000: nil, 10_000: errRegexTooWide} {
		sources := map[string]string{}
		for i := range topics {
			sources[fmt.Sprint("orders-", i)] = fmt.Sprint("prod.sales.orders-", i)
		}
		_, subscription := consuming(t, sources)
		_, _, err := sourceRegex(".*", subscription)
		expectError(t, err, want)
		_, _, err = sourceRegex(".*-77", subscription)
		expectError(t, err, nil)
	}
}

func FuzzARegexIsRefusedOrMatchesOnlyWhatIsConsumed(f *testing.F) {
	for _, seed := range []string{".*", `feed\..+|orders`, `(?i)^FEED\b.{2,3}$`, "secret.*", "a)|(.*"} {
		f.Add(seed)
	}
	s := newSession(f, producible, consumable)
	f.Fuzz(func(t *testing.T, regex string) {
		translated, _, err := sourceRegex(regex, s.Subscription)
		if err != nil {
			return
		}
		clients, brokers := regexp.MustCompile(regex), whole(translated)
		clients.Longest()
		for _, source := range allSources {
			topic := s.Catalog.BySource(s.Subscription, policy.Consume, source)
			if want := topic != nil && clients.FindString(topic.Name) == topic.Name; brokers.MatchString(source) != want {
				t.Errorf("%s should match %s: %t", translated, source, want)
			}
		}
	})
}

func TestARegexKeepsItsStoredForm(t *testing.T) {
	const stored = "#b3JkLio|source"
	_, subscription := consuming(t, map[string]string{"orders": "source"})
	translated, _, err := sourceRegex("ord.*", subscription)
	expectError(t, err, nil)
	expect(t, "the broker's regex", translated, stored)
	expect(t, "the client's regex", clientRegex(new(stored)), new("ord.*"))
}
