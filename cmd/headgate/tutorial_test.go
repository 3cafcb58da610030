//go:build e2e

package main

import (
	"regexp"
	"strings"
	"testing"
)

// The test needs kcat and OpenSSL, so it is part of make e2e. The shell stands in for the page's sh blocks: it has the
// programs on its PATH, and a cluster with the source topic.
func TestTheTutorialLeadsToAPartnersFirstRecord(t *testing.T) {
	s := newShell(t)
	page := s.localize(repositoryFile(t, "docs/guides/tutorial.md"))
	var commands int
	for _, block := range regexp.MustCompile("(?ms)^```(yaml|ini|console)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		if language != "console" {
			firstLine, _, _ := strings.Cut(text, "\n")
			s.write(strings.TrimPrefix(firstLine, "# "), text)
			continue
		}
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(text, -1)[1:] {
			commands++
			command, output, _ := strings.Cut(step, "\n")
			command, background := strings.CutSuffix(command, " &")
			if background {
				s.start("exec " + command).await(strings.ReplaceAll(regexp.QuoteMeta(output), `\.\.\.`, ".*"))
			} else {
				s.replay(command, output)
			}
		}
	}
	if want := strings.Count(page, "\n$ "); commands == 0 || commands != want {
		t.Errorf("ran %d of the page's %d commands", commands, want)
	}
}
