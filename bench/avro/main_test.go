package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/headgate/headgate/payload/avro/avrotest"
)

func TestEveryCaseRunsOnBothLibraries(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 1, time.Millisecond); err != nil {
		t.Fatal(err)
	}
	for _, sample := range avrotest.Samples() {
		for _, operation := range []string{"validate", "JSON to Avro", "Avro to JSON", "redact Avro"} {
			if !regexp.MustCompile(sample.Name + ` +` + operation + `( +[0-9.]+){6} `).MatchString(out.String()) {
				t.Errorf("no figures for %s, %s in:\n%s", sample.Name, operation, &out)
			}
		}
	}
}

// BenchmarkCases is for profiles.
func BenchmarkCases(b *testing.B) {
	for _, sample := range avrotest.Samples() {
		cases, err := casesOf(sample)
		if err != nil {
			b.Fatal(err)
		}
		for _, c := range cases {
			b.Run(c.name+"/"+sample.Name, func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					if err := c.ours.do(c.ours.records[i%len(c.ours.records)]); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
