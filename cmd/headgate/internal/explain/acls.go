package explain

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/cmd/headgate/internal/acl"
	"github.com/headgate/headgate/internal/shell"
)

// ACLsAsJSON writes an entry for each operation, with the names and values of Kafka's own API.
func ACLsAsJSON(w io.Writer, clusters []*Cluster) error {
	type entry struct {
		ResourceType kmsg.ACLResourceType        `json:"resourceType"`
		ResourceName string                      `json:"resourceName"`
		PatternType  kmsg.ACLResourcePatternType `json:"patternType"`
		Operation    kmsg.ACLOperation           `json:"operation"`
	}
	type cluster struct {
		Name      string   `json:"name"`
		Bootstrap []string `json:"bootstrap"`
		Principal string   `json:"principal,omitempty"`
		ACLs      []entry  `json:"acls"`
	}
	listed := []cluster{}
	for _, c := range clusters {
		entries := []entry{}
		for _, needed := range acl.Needed(c.Listeners) {
			for _, operation := range needed.Operations {
				entries = append(entries, entry{needed.Resource, needed.Name, needed.Type(), operation})
			}
		}
		listed = append(listed, cluster{c.Name, c.Settings.GetBootstrap(), c.Principal, entries})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"clusters": listed})
}

// namesPerCommand keeps a command far below the limits on a command line and on one request to a controller.
const namesPerCommand = 100

var resourceFlags = map[kmsg.ACLResourceType]string{acl.Topic: "--topic", acl.Group: "--group", acl.TransactionalID: "--transactional-id"}

// ACLsAsCommands writes shell commands that add the ACLs, or nothing if it fails. Each starts with program, which is
// shell text and may have options of its own.
func ACLsAsCommands(w io.Writer, clusters []*Cluster, program string) error {
	var script strings.Builder
	for _, c := range clusters {
		if c.Principal == "" {
			return fmt.Errorf("the configuration does not determine the gateway's principal on cluster %s; give it, as in --principal User:headgate", c.Name)
		}
		for _, arguments := range commandsFor(c, !strings.Contains(program, "--bootstrap-")) {
			script.WriteString(program)
			for _, argument := range arguments {
				// kafka-acls trims names, and a terminal acts on control characters.
				if argument != strings.TrimSpace(argument) || strings.ContainsFunc(argument, func(c rune) bool { return !unicode.IsPrint(c) }) {
					return fmt.Errorf("%q cannot be passed to kafka-acls unchanged; use -o json", argument)
				}
				script.WriteString(" " + shell.Quote(argument))
			}
			script.WriteString("\n")
		}
	}
	_, err := io.WriteString(w, script.String())
	return err
}

// commandsFor joins the ACLs that differ only in name, since each command starts a JVM.
func commandsFor(c *Cluster, withBootstrap bool) (commands [][]string) {
	common := []string{"--add", "--allow-principal", c.Principal}
	if withBootstrap {
		common = append([]string{"--bootstrap-server", strings.Join(c.Settings.GetBootstrap(), ",")}, common...)
	}
	for _, batch := range batches(acl.Needed(c.Listeners)) {
		arguments := slices.Clone(common)
		for _, operation := range batch[0].OperationNames() {
			arguments = append(arguments, "--operation", operation)
		}
		if batch[0].Prefixed {
			arguments = append(arguments, "--resource-pattern-type", "prefixed")
		}
		for _, needed := range batch {
			arguments = append(arguments, resourceFlags[needed.Resource], needed.Name)
		}
		commands = append(commands, arguments)
	}
	return commands
}

func batches(acls []acl.ACL) (all [][]acl.ACL) {
	for _, next := range acls {
		i := slices.IndexFunc(all, func(batch []acl.ACL) bool {
			first := batch[0]
			return len(batch) < namesPerCommand && first.Resource == next.Resource && first.Prefixed == next.Prefixed &&
				slices.Equal(first.Operations, next.Operations)
		})
		if i < 0 {
			all = append(all, []acl.ACL{next})
		} else {
			all[i] = append(all[i], next)
		}
	}
	return all
}
