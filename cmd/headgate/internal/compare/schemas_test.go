package compare_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/cmd/headgate/internal/compare"
)

func TestASchemaOrRedactionChangeIsReported(t *testing.T) {
	before := strings.NewReplacer(
		"produce: {}", `produce: {schema: {registry: sr, subject: s, definition: '"int"'}}`,
		"consume: {}", "consume: {schema: {registry: sr, subject: s}, redact: [{key: true, replace: x}]}",
	).Replace(old) + "registries: {sr: {url: https://a.example}}\n"
	for _, c := range []struct {
		from, to string
		want     compare.Report
	}{
		{"a.example", "b.example", compare.Report{Changes: lines{"registry sr: url goes from https://a.example to https://b.example"}}},
		{`"int"`, `"long"`, compare.Report{Changes: lines{"topic orders: the local schema of produce changes"}}},
		{"definition:", "from: json, definition:", compare.Report{
			Changes:     lines{"topic orders: produce.schema.from goes from unset to json"},
			LosesAccess: lines{"producers to orders, unless they send JSON that fits its schema"},
		}},
		{"subject: s}", "subject: s, as: json}", compare.Report{
			Changes:     lines{"topic orders: consume.schema.as goes from unset to json"},
			LosesAccess: lines{"consumers of orders, unless they can read JSON"},
		}},
		{"key: true, replace: x", "path: $.a, hash: {key: {env: K}}", compare.Report{Changes: lines{
			"topic orders: consumers now see a hash, keyed by env K, in place of $.a", `topic orders: consumers no longer see "x" in place of the key`,
		}}},
	} {
		if diff := cmp.Diff(c.want, report(t, before, strings.Replace(before, c.from, c.to, 1), "")); diff != "" {
			t.Errorf("%s: %s", c.to, diff)
		}
	}
}
