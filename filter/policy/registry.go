package policy

import (
	"cmp"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/headgate/headgate/api"
)

// Latest is what [SchemaVersion] returns for a setting that follows its subject.
const Latest = 0

// SchemaVersion is the version that a checked setting pins, or [Latest].
func SchemaVersion(spec *api.Schema) int {
	version, _ := strconv.Atoi(spec.GetVersion())
	return version
}

// MaxReplicationLag keeps a share group's wait for the registry within the shortest lock that Kafka allows, of 15 s.
const MaxReplicationLag = 10 * time.Second

const defaultReplicationLag = 3 * time.Second

// ReplicationLag is how long after its registration a schema may still be missing from a registry's answers.
func ReplicationLag(spec *api.Registry) time.Duration {
	if spec.ReplicationLagMs == nil {
		return defaultReplicationLag
	}
	return time.Duration(spec.GetReplicationLagMs()) * time.Millisecond
}

// CheckRegistry finds the mistakes in a registry's settings. Their paths start at the registry.
func CheckRegistry(spec *api.Registry) (problems Problems) {
	at := place{problems: &problems}
	signsIn := spec.GetApiKey() != nil || spec.GetApiSecret() != nil
	if signsIn && (spec.GetApiKey() == nil || spec.GetApiSecret() == nil) {
		at.report("apiKey and apiSecret go together; add the other")
	}
	if ReplicationLag(spec) > MaxReplicationLag {
		at.at("replicationLagMs").report("this can be at most %d", MaxReplicationLag.Milliseconds())
	}
	// The URL is not quoted, since a mistaken one may hold a password.
	switch address, err := url.Parse(spec.GetUrl()); {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		at.at("url").report("this must be one URL, such as https://registry.internal:8081")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		at.at("url").report("the URL can hold no user, password, query or fragment; credentials go in apiKey and apiSecret")
	case signsIn && CheckURL(spec.GetUrl()) != nil:
		at.at("url").report("the API secret would cross the network unencrypted; use https")
	case spec.GetCa() != nil && address.Scheme != "https":
		at.at("ca").report("this has no effect unless the URL uses https")
	}
	return problems
}

// CheckSchema finds the mistakes in how one side of a virtual topic names its schema. Their paths start at the schema.
func CheckSchema(spec *api.Schema, side Access) (problems Problems) {
	at := place{problems: &problems}
	checkSchemaName(spec, at)
	checkSubject(spec.GetSubject(), at.at("subject"))
	if side == Produce {
		checkEncoding(spec, at)
	} else {
		checkDecoding(spec, at)
	}
	return problems
}

func checkSchemaName(spec *api.Schema, at place) {
	local := spec.GetName() != "" || spec.GetDefinition() != ""
	switch {
	case spec.GetName() == "" && (spec.GetPath() != "" || spec.GetNamespace() != ""):
		at.report("path and namespace lead to a local file; add the name of its record, or remove them")
	case spec.GetName() != "" && spec.GetDefinition() != "":
		at.report("name and definition each give the schema; keep one")
	case spec.GetId() != 0 && (local || spec.GetSubject() != "" || spec.GetVersion() != ""):
		at.at("id").report("an id names the schema by itself; remove it, or the subject, version or local file")
	case spec.GetId() > math.MaxInt32:
		at.at("id").report("no schema has an id above %d", math.MaxInt32)
	case local && spec.GetVersion() != "":
		at.at("version").report("the registry chooses a local schema's version; remove this, or name the schema by subject and version")
	case !local && spec.GetId() == 0 && spec.GetSubject() == "":
		at.report("this names no schema; add a subject, an id, or the name of a local file")
	case cmp.Or(spec.GetVersion(), "latest") != "latest":
		if number, err := strconv.ParseUint(spec.GetVersion(), 10, 31); err != nil || number == 0 {
			at.at("version").report("%q is not a version; write a number from 1, or latest", spec.GetVersion())
		}
	}
}

func checkSubject(subject string, at place) {
	odd := strings.ContainsFunc(subject, unicode.IsControl) || strings.TrimSpace(subject) != subject
	if odd || subject == "." || subject == ".." {
		at.report("%q cannot be a subject's name", subject)
	}
}

func checkEncoding(spec *api.Schema, at place) {
	checkFormat(spec.GetFrom(), at.at("from"))
	if spec.GetAs() != "" {
		at.at("as").report("this is for consuming; to have the gateway encode what clients send, write from: json")
	}
	if cmp.Or(spec.GetFrom(), "avro") == "avro" {
		refuseEncodingOptions(spec, at, "this needs from: json; Avro from clients is always validated, and refused if it does not fit")
	}
}

func checkDecoding(spec *api.Schema, at place) {
	checkFormat(spec.GetAs(), at.at("as"))
	if spec.GetFrom() != "" {
		at.at("from").report("this is for producing; to have the gateway decode what is stored, write as: json")
	}
	refuseEncodingOptions(spec, at, "this is for producing, with from: json; remove it here")
}

func refuseEncodingOptions(spec *api.Schema, at place, why string) {
	if spec.GetValidate() {
		at.at("validate").report("%s", why)
	}
	if spec.GetFormatAsJsonWhenEncodeFailed() {
		at.at("formatAsJsonWhenEncodeFailed").report("%s", why)
	}
}

func checkFormat(format string, at place) {
	if format != "" && format != "avro" && format != "json" {
		at.report("%q is not a format; write json or avro", format)
	}
}
