package certs_test

import (
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/certs"
)

func TestNormalizingPEMLeavesDamagedAndCommentedBlocksAlone(t *testing.T) {
	const block = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
	for text, want := range map[string]int{
		"# a comment\n" + block + "\n": 1,
		block + block:                  2,
		strings.ReplaceAll("\ufeff"+block+"\n\ufeff"+block, "\n", `\r\n`): 2,
		"# " + block: 0,
		"# " + strings.ReplaceAll(block, "\n", " "):    0,
		strings.Replace(block, "AAAA", "AAA", 1):       0,
		strings.Replace(block, "END CERT", "END X", 1): 0,
	} {
		if got := len(certs.Blocks(certs.NormalizePEM(text))); got != want {
			t.Errorf("%q has %d blocks, want %d", text, got, want)
		}
	}
}
