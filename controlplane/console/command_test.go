package console

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/headgate/headgate/controlplane/diagnosis"
	"github.com/headgate/headgate/internal/testbed"
)

func TestAShellReadsAPastedCommandAsTheWordsThatWereMeant(t *testing.T) {
	r := &request{flags: []string{"-c", "/etc/my $HOME's.yaml"}}
	for _, username := range []string{"acme-app", "a b", "o'neil;echo x", "$(echo x)`echo y`", "*", "~", "a\nb\u202e'\\", "-x"} {
		line := r.command(&diagnosis.Command{Name: "unlock", Argument: username}).Line
		out, err := exec.CommandContext(t.Context(), "bash", "-c", `headgate() { printf '%s\0' "$@"; }; `+line).Output()
		testbed.Must(t, err)
		want := slices.Concat([]string{"unlock"}, r.flags, []string{username, ""})
		if username == "-x" {
			want = slices.Insert(want, 3, "--")
		}
		if got := strings.Split(string(out), "\x00"); !slices.Equal(got, want) || printable(line) != line {
			t.Errorf("%s is read as %q, want %q", line, got, want)
		}
	}
}
