package certs

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
)

func enrolled(t *testing.T, folder Folder, identity Identity) Files {
	t.Helper()
	if _, err := folder.Enrol(identity.FileName(), identity, true); err != nil {
		t.Fatal(err)
	}
	return folder.Files(identity.FileName())
}

func TestACertificateSaysWhoItWasMadeFor(t *testing.T) {
	for _, want := range []Identity{{Role: ControlPlane}, {Gateway, "Dmz_1-a"}, {Operator, "alice@example.com"}} {
		if member, err := enrolled(t, Folder(t.TempDir()), want).Load(); err != nil || member.Identity != want {
			t.Errorf("%v: got %v, %v", want, member, err)
		}
	}
}

func TestAnAmbiguousIdentityIsRejected(t *testing.T) {
	for _, uris := range []string{
		"", "spiffe://gateway/external", "headgate://gateway", "headgate://gateway/", "headgate://gateway/a/b", "headgate://gateway/%61",
		"headgate://gateway/a?b", "headgate://x@gateway/a", "headgate://control-plane/a", "headgate://gateway/a headgate://gateway/b",
	} {
		certificate := &x509.Certificate{}
		for text := range strings.FieldsSeq(uris) {
			uri, err := url.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			certificate.URIs = append(certificate.URIs, uri)
		}
		if identity, err := Identify(certificate); err == nil {
			t.Errorf("%q is taken for %v", uris, identity)
		}
	}
}

func TestAClientTrustsOnlyAControlPlaneOfItsOwnFleet(t *testing.T) {
	fleet, gateway := Folder(t.TempDir()), Identity{Gateway, "external"}
	config, err := enrolled(t, fleet, gateway).ClientTLS()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fleet.Issue("trial", []string{"control-plane"}, false); err != nil {
		t.Fatal(err)
	}
	for files, want := range map[Files]bool{
		enrolled(t, fleet, Identity{Role: ControlPlane}):               true,
		enrolled(t, Folder(t.TempDir()), Identity{Role: ControlPlane}): false,
		enrolled(t, fleet, gateway):                                    false,
		fleet.Files("trial"):                                           false,
	} {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			t.Fatal(err)
		}
		if err := config.VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{pair.Leaf}}); (err == nil) != want {
			t.Errorf("%s: got %v", files.Cert, err)
		}
	}
}

func TestAMembersFilesLoadAsSavedOrSayWhyNot(t *testing.T) {
	for want, save := range map[string]func(string) string{
		"":                func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") },
		"byte-order mark": func(text string) string { return "\ufeff" + text },
		"a byte-order":    func(text string) string { return text + "\ufeff" + text },
		"order mark":      func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
		"in PEM":          func(text string) string { return text[:len(text)/2] },
	} {
		for i := range 3 {
			files := enrolled(t, Folder(t.TempDir()), Identity{Gateway, "external"})
			path := []string{files.Cert, files.Key, files.CA}[i]
			text, err := os.ReadFile(path)
			if err == nil {
				err = os.WriteFile(path, []byte(save(string(text))), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
			if _, err := files.Load(); (err == nil) != (want == "") || err != nil && !regexp.MustCompile(path+".*"+want).MatchString(err.Error()) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
}

func TestFilesThatLoadButWouldNotWorkReplaceNothing(t *testing.T) {
	for want, corrupt := range map[string]func(Folder, Files) error{
		"truncated": func(_ Folder, files Files) error {
			text, err := os.ReadFile(files.CA)
			check(t, err)
			return os.WriteFile(files.CA, append(text, text[:100]...), 0o600)
		},
		"is now the certificate of": func(folder Folder, _ Files) error {
			_, err := folder.Enrol("control-plane", Identity{Operator, "alice"}, true)
			return err
		},
	} {
		folder := Folder(t.TempDir())
		files := enrolled(t, folder, Identity{Role: ControlPlane})
		follower, err := files.Follow()
		check(t, err)
		before, _ := follower.Current()
		check(t, corrupt(folder, files))
		if after, err := follower.Current(); after != before || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q and the former files", err, want)
		}
	}
}
