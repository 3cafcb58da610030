package style_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```.*?^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// prose returns a page without its fenced blocks.
func prose(t *testing.T, files fs.FS, page string) string {
	t.Helper()
	text, err := fs.ReadFile(files, page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedBlock.ReplaceAllString(string(text), "")
}

// anchors returns the anchor that GitHub gives each heading. It numbers the repeats of a heading.
func anchors(text string) (found []string) {
	repeats := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		title := link.ReplaceAllString(strings.ToLower(match[1]), "")
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(title, ""), " ", "-")
		if repeats[anchor] == 0 {
			found = append(found, anchor)
		} else {
			found = append(found, fmt.Sprintf("%s-%d", anchor, repeats[anchor]))
		}
		repeats[anchor]++
	}
	return found
}

// brokenLinks returns a page's relative links whose file or heading does not exist.
func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, files, page), ""), -1) {
		target := match[1]
		if strings.Contains(target, "://") {
			continue
		}
		relative, anchor, hasAnchor := strings.Cut(target, "#")
		file := page
		if relative != "" {
			file = path.Join(path.Dir(page), relative)
		}
		_, err := fs.Stat(files, file)
		if err != nil || hasAnchor && !slices.Contains(anchors(prose(t, files, file)), anchor) {
			broken = append(broken, target)
		}
	}
	return broken
}

func glob(t *testing.T, files fs.FS, pattern string) []string {
	t.Helper()
	pages, err := fs.Glob(files, pattern)
	if err != nil || len(pages) == 0 {
		t.Fatalf("no page matches %s: %v", pattern, err)
	}
	return pages
}

func TestEveryRelativeLinkInTheManualResolves(t *testing.T) {
	repository := os.DirFS("../..")
	for _, page := range slices.Concat(glob(t, repository, "*.md"), glob(t, repository, "docs/*/*.md")) {
		for _, target := range brokenLinks(t, repository, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	repository := os.DirFS("../..")
	readme := prose(t, repository, "README.md")
	for _, page := range glob(t, repository, "docs/*/*.md") {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"other.md": {Data: []byte("# Why can't `acme` connect?\n## Limits\n## Limits\n```sh\n# a comment\n```\n")},
		"docs/page.md": {Data: []byte("# Top\n" +
			"[good](#top) [good](../other.md#why-cant-acme-connect) [good](../other.md#limits-1) [good](https://example.com/x) `a[0](code)`\n" +
			"[bad](other.md) [bad](#limits) [bad](../other.md#a-comment) [`bad`](../../other.md)\n")},
	}
	want := []string{"other.md", "#limits", "../other.md#a-comment", "../../other.md"}
	if got := brokenLinks(t, files, "docs/page.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
