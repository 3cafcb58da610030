package policy

import (
	"testing"

	"pgregory.net/rapid"
)

func TestEverySpellingOfASubjectHasOneCanonicalForm(t *testing.T) {
	for want, spellings := range map[string][]string{
		"CN=Müller,O=Acme":    {`CN=M\C3\BCller,O=Acme`, "cn=Müller, o=Acme", `2.5.4.3=#0C074DC3BC6C6C6572,OID.2.5.4.10="Acme"`, "CN=#1e0c004d00fc006c006c00650072,O=Acme"},
		`O=Acme\, Inc.,ST=CA`: {`O="Acme, Inc.", S=CA`, `O=Acme\2C Inc.,ST=CA`},
		"CN=a+UID=b,DC=c":     {"UID=b+CN=a,DC=c", "userid=b + CN=a, domainComponent=c"},
		`CN=\ a\ ,O=\#1`:      {`CN=" a ",O="#1"`, `CN=\20a\20 ,O=\231`},
		"CN=,O=a=b":           {`CN="",O=a\=b`},
		"1.2.3=#02010a":       {"1.2.3=#02010A"},

		"organizationIdentifier=PSDDE-1,emailAddress=a@b.test": {"2.5.4.97=#0C0750534444452D31,1.2.840.113549.1.9.1=#16086140622e74657374", "OID.2.5.4.97=PSDDE-1, EMAILADDRESS=a@b.test"},
	} {
		for _, spelling := range append(spellings, want) {
			if got, err := CanonicalSubject(spelling); got != want {
				t.Errorf("%s: got %q, %v, want %q", spelling, got, err, want)
			}
		}
	}
}

func TestAMalformedSubjectIsRejected(t *testing.T) {
	for _, text := range []string{"", "orders", "/O=Acme/CN=a", "O = Acme, CN = a", "subject=CN=a", "CN=a,", "CN=a,b", `CN=a\`, `CN="a`, `CN="a"b`, "CN=#zz"} {
		if got, err := CanonicalSubject(text); err == nil {
			t.Errorf("%q was taken for %q", text, got)
		}
	}
}

func TestDifferentSubjectsStayDifferent(t *testing.T) {
	canonical := func(t *rapid.T, value string) string {
		subject := "CN="
		for _, octet := range []byte(value) {
			subject += `\` + string("0123456789ABCDEF"[octet>>4]) + string("0123456789ABCDEF"[octet&15])
		}
		got, err := CanonicalSubject(subject)
		if again, _ := CanonicalSubject(got); err != nil || again != got {
			t.Fatalf("%s gave %q, %v, and then %q", subject, got, err, again)
		}
		return got
	}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune(",+\"\\#= Oa0ü\x00\n")), 0, 6, -1).Draw(t, "value")
		if got := canonical(t, value); unescapeValue(got[len("CN="):]) != value {
			t.Fatalf("%q became %q", value, got)
		}
	})
}
