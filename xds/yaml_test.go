package xds

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	adminv3 "github.com/envoyproxy/go-control-plane/envoy/admin/v3"
	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/headgate/headgate/internal/testbed"
)

// awkwardStrings are those that a YAML writer must quote, escape or fold with care, alone and in pairs.
func awkwardStrings() []string {
	parts := []string{
		"", " ", "\t", "\n", "\r", "a", "y", "N", "no", "On", "OFF", "True", "null", "NULL", "~", "0", "010", "08", "0x1F", "0b1", "+1", "-", "1e3", "1.5",
		".inf", "1_000", "1:20", "2040-01-01", "<<", "=", ":", "#", "?", "*", "&", "!", "|", ">", "%", "@", "`", "'", `"`, `\`, "_", "[", "{", ",", "---", "...",
		"zürich", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "😀", strings.Repeat("long  line ", 12), strings.Repeat("word ", 30) + "end",
	}
	var all []string
	for _, first := range parts {
		for _, second := range parts {
			all = append(all, first+second)
		}
	}
	return all
}

func TestEnvoyReadsEveryStringAndNumberAsItWasWritten(t *testing.T) {
	written := map[string]*structpb.Value{"large": structpb.NewNumberValue(1 << 30), "negative": structpb.NewNumberValue(-1)}
	for i, text := range awkwardStrings() {
		written[fmt.Sprint("text-", i)] = structpb.NewStringValue(text)
	}
	port := testbed.FreePorts(t, 1)
	rendered, err := marshalYAML(&bootstrapv3.Bootstrap{
		Node:  &corev3.Node{Metadata: &structpb.Struct{Fields: written}},
		Admin: &bootstrapv3.Admin{Address: hostAddress("127.0.0.1", uint16(port))},
	})
	testbed.Must(t, err)
	file := filepath.Join(t.TempDir(), "envoy.yaml")
	testbed.Must(t, os.WriteFile(file, rendered, 0o600))
	envoy := testbed.Command(testbed.Envoy(t), "-c", file, "--disable-hot-restart", "--concurrency", "1", "--log-level", "error")
	envoy.Stderr = t.Output()
	testbed.Must(t, envoy.Start())
	defer func() {
		_ = envoy.Process.Kill()
		_ = envoy.Wait()
	}()

	var info adminv3.ServerInfo
	testbed.Eventually(t, func() error {
		response, err := http.Get("http://" + testbed.Loopback(port) + "/server_info")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, &info)
	})
	for name, want := range written {
		if got := info.GetNode().GetMetadata().GetFields()[name]; !proto.Equal(got, want) {
			t.Errorf("Envoy read %#v as %#v", want.AsInterface(), got.AsInterface())
		}
	}
}
