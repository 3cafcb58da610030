package shell_test

import (
	"os/exec"
	"testing"

	"github.com/headgate/headgate/internal/shell"
)

func TestAShellPassesAQuotedWordOnUnchanged(t *testing.T) {
	for _, word := range []string{"", "plain", "a b", "*", "~", "#", "o'neil; echo", `$(echo x) "y" \`, "`echo x`", "line\n", "{a,b}", "é"} {
		got, err := exec.Command("sh", "-c", "printf '<%s>' "+shell.Quote(word)).Output()
		if err != nil || string(got) != "<"+word+">" {
			t.Errorf("%q became %q, %v", word, got, err)
		}
	}
}
