package main

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// blocks returns a page's fenced blocks in one language, of which there must be some.
func blocks(t *testing.T, page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(repositoryFile(t, page), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return found
}

// replay runs one command of a transcript. In its output, ... stands for any text, and a last line of ^C stops it.
func (s *shell) replay(command, output string) {
	s.t.Helper()
	output, interrupted := strings.CutSuffix(output, "^C\n")
	anyText := strings.NewReplacer("\n\\.\\.\\.\n", "\n.*", `\.\.\.`, ".*")
	pattern := "(?s)^" + anyText.Replace(regexp.QuoteMeta("\n" + output))[1:] + "$"
	if interrupted {
		j := s.start("exec " + command)
		j.await(pattern)
		j.signal(syscall.SIGINT)
		j.wait(exitOK)
	} else if printed := s.run(command, exitOK); !regexp.MustCompile(pattern).MatchString(printed) {
		s.t.Errorf("%s prints:\n%s\nand the page has:\n%s", command, printed, output)
	}
}

func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	for _, page := range []string{"docs/guides/acls.md", "docs/reference/cli.md", "docs/reference/configuration.md", "docs/guides/envoy.md", "docs/guides/ibm.md"} {
		t.Run(page, func(t *testing.T) {
			s := newShell(t)
			for _, block := range blocks(t, page, "console") {
				for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(s.localize(block), -1)[1:] {
					command, output, _ := strings.Cut(step, "\n")
					s.replay(command, output)
				}
			}
		})
	}
}

func TestEachExampleOfASettingAddsToTheMinimalConfiguration(t *testing.T) {
	s := newShell(t)
	s.provideSecrets()
	for _, block := range append(blocks(t, "docs/reference/configuration.md", "yaml"), blocks(t, "docs/guides/services.md", "yaml")...) {
		var whole, part map[string]testbed.Object
		testbed.Must(t, yaml.Unmarshal([]byte(s.read("examples/minimal.yaml")), &whole))
		testbed.Must(t, yaml.Unmarshal([]byte(block), &part))
		for section, entries := range part {
			if whole[section] == nil {
				whole[section] = testbed.Object{}
			}
			maps.Copy(whole[section], entries)
		}
		text, err := yaml.Marshal(whole)
		testbed.Must(t, err)
		s.write("examples/merged.yaml", string(text))
		if warnings := s.run("headgate validate -c examples/merged.yaml >/dev/null", exitOK); warnings != "" {
			t.Errorf("%s%s", block, warnings)
		}
	}
}

func TestTheEnvoyPageQuotesTheExampleThatIsRun(t *testing.T) {
	unindent := func(text string) string { return regexp.MustCompile(`(?m)^ +`).ReplaceAllString(text, "") }
	example := unindent(repositoryFile(t, "examples/envoy.yaml"))
	for _, block := range blocks(t, "docs/guides/envoy.md", "yaml") {
		if !strings.Contains(example, unindent(block)) {
			t.Errorf("examples/envoy.yaml does not have:\n%s", block)
		}
	}
}

// settings lists the fields of a message and of all that it holds, except those of messages that are seen already.
func settings(message protoreflect.MessageDescriptor, seen map[protoreflect.Name]bool) (names []string) {
	if message == nil || message.ParentFile().Package() != api.File_config_proto.Package() || seen[message.Name()] {
		return nil
	}
	seen[message.Name()] = true
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		names = append(names, field.JSONName())
		if field.IsMap() {
			field = field.MapValue()
		}
		names = append(names, settings(field.Message(), seen)...)
	}
	return names
}

func TestTheManualHasEverySetting(t *testing.T) {
	seen := map[protoreflect.Name]bool{}
	inFile := settings(new(api.Config).ProtoReflect().Descriptor(), seen)
	// For what a policy shares with the file, its page links to the other.
	inPolicy := settings(new(api.Policy).ProtoReflect().Descriptor(), seen)
	for page, names := range map[string][]string{"docs/reference/settings.md": inFile, "docs/guides/envoy.md": inPolicy} {
		text := repositoryFile(t, page)
		for _, name := range names {
			if !regexp.MustCompile("`(\\w+\\.)?" + name + "`").MatchString(text) {
				t.Errorf("%s lacks %s", page, name)
			}
		}
	}
}

func TestTheManualGivesEachRestrictionsDefaultAndVariable(t *testing.T) {
	for _, setting := range policy.Settings {
		value, _ := setting.In(nil)
		rows := map[string]string{"docs/reference/settings.md": fmt.Sprintf("(?m)^\\| `%s` .* %d \\|$", setting.Field, value)}
		if setting.Variable != "" {
			rows["docs/guides/ibm.md"] = fmt.Sprintf("(?m)^\\| `%s` \\| `%s` \\| %d \\|", setting, setting.Variable, value)
		}
		for page, row := range rows {
			if !regexp.MustCompile(row).MatchString(repositoryFile(t, page)) {
				t.Errorf("%s has no row like %s", page, row)
			}
		}
	}
}

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	page := repositoryFile(t, "docs/reference/cli.md")
	for _, command := range rootCommand().Commands() {
		if !strings.Contains(page, "\n## "+command.Name()+"\n") {
			t.Errorf("docs/reference/cli.md lacks the command %s", command.Name())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(page, "`--"+flag.Name+"`") {
				t.Errorf("docs/reference/cli.md lacks %s --%s", command.Name(), flag.Name)
			}
		})
	}
}
