package policy

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/headgate/headgate/api"
)

// Latest is what [SchemaVersion] returns for a setting that follows its subject.
const Latest = 0

// SchemaVersion returns the version that a validated setting pins, or [Latest].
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

// CheckRegistry validates a registry's settings. The problems' paths are relative to the registry.
func CheckRegistry(spec *api.Registry) (problems Problems) {
	at := location{problems: &problems}
	authenticates := checkRegistryCredentials(spec, at)
	if ReplicationLag(spec) > MaxReplicationLag {
		at.at("replicationLagMs").report("this can be at most %d", MaxReplicationLag.Milliseconds())
	}
	// The URL is not quoted, since a mistaken one may hold a password.
	switch address, err := url.Parse(spec.GetUrl()); {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		at.at("url").report("this must be one URL, such as https://registry.internal:8081")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		at.at("url").report("the URL can hold no user, password, query or fragment; credentials go in apiKey and apiSecret")
	case authenticates && CheckURL(spec.GetUrl()) != nil:
		at.at("url").report("the credentials would cross the network unencrypted; use https")
	case spec.GetCa() != nil && address.Scheme != "https":
		at.at("ca").report("this has no effect unless the URL uses https")
	case spec.GetCert() != nil && address.Scheme != "https":
		at.at("cert").report("this has no effect unless the URL uses https")
	}
	return problems
}

// checkRegistryCredentials validates the credentials, and reports whether requests will carry any in their headers.
func checkRegistryCredentials(spec *api.Registry, at location) bool {
	oauth := spec.GetOauth()
	hasKey := spec.GetApiKey() != nil || spec.GetApiSecret() != nil
	hasToken := spec.GetBearerToken() != nil || oauth != nil
	switch {
	case hasKey && hasToken || spec.GetBearerToken() != nil && oauth != nil:
		at.report("apiKey, bearerToken and oauth each authenticate the gateway; keep one")
	case hasKey && (spec.GetApiKey() == nil || spec.GetApiSecret() == nil):
		at.report("apiKey and apiSecret go together; add the other")
	case !hasToken && spec.GetLogicalCluster()+spec.GetIdentityPoolId() != "":
		at.report("logicalCluster and identityPoolId go with a token; add oauth or bearerToken, or remove them")
	case strings.ContainsFunc(spec.GetLogicalCluster()+spec.GetIdentityPoolId(), unicode.IsControl):
		at.report("logicalCluster and identityPoolId can hold no control character")
	case oauth == nil:
	case oauth.GetTokenUrl() == "" || oauth.GetClientId() == "" || oauth.GetClientSecret() == nil:
		at.at("oauth").report("this needs a tokenUrl, a clientId and a clientSecret")
	case len(oauth.GetExtensions()) > 0:
		at.at("oauth", "extensions").report("these are for SASL; give the registry's logicalCluster and identityPoolId instead")
	default:
		checkURL(oauth.GetTokenUrl(), at.at("oauth", "tokenUrl"))
	}
	if (spec.GetCert() == nil) != (spec.GetKey() == nil) {
		at.report("mutual TLS needs both cert and key")
	}
	return hasKey || hasToken
}

// DropsUnknownFields reports whether JSON may lose the fields that its schema lacks. That needs an explicit validate: false.
func DropsUnknownFields(spec *api.Schema) bool { return spec.Validate != nil && !spec.GetValidate() }

// CheckSchema validates the schema settings of a virtual topic's produce or consume side. The problems' paths are relative to
// the schema.
func CheckSchema(spec *api.Schema, side Access) (problems Problems) {
	at := location{problems: &problems}
	if len(spec.GetSubjects()) > 0 {
		checkSubjects(spec, at.at("subjects"))
	} else {
		checkSchemaName(spec, at)
	}
	checkSubject(spec.GetSubject(), at.at("subject"))
	if side == Produce {
		checkEncoding(spec, at)
	} else {
		checkDecoding(spec, at)
	}
	return problems
}

func checkSchemaName(spec *api.Schema, at location) {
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

// MaxSubjects limits the subjects that one side of a virtual topic may list.
const MaxSubjects = 32

func checkSubjects(spec *api.Schema, at location) {
	subjects := spec.GetSubjects()
	switch {
	case spec.GetId() != 0 || cmp.Or(spec.GetSubject(), spec.GetVersion(), spec.GetName(), spec.GetNamespace(), spec.GetPath(), spec.GetDefinition()) != "":
		at.report("these name the schemas by themselves; remove them, or the subject, version, id or local file")
	case spec.GetFrom() == "json":
		at.report("a JSON value does not say which of these subjects it belongs to; give each type a virtual topic of its own, with a subject")
	case len(subjects) > MaxSubjects:
		at.report("there are %d, and the limit is %d", len(subjects), MaxSubjects)
	case slices.Contains(subjects, "") || len(slices.Compact(slices.Sorted(slices.Values(subjects)))) < len(subjects):
		at.report("one of them is empty, or is listed twice")
	}
	for _, subject := range subjects {
		checkSubject(subject, at)
	}
}

func checkSubject(subject string, at location) {
	malformed := strings.ContainsFunc(subject, unicode.IsControl) || strings.TrimSpace(subject) != subject
	if malformed || subject == "." || subject == ".." {
		at.report("%q cannot be a subject's name", subject)
	}
}

func checkEncoding(spec *api.Schema, at location) {
	checkFormat(spec.GetFrom(), at.at("from"))
	if spec.GetAs() != "" {
		at.at("as").report("this is for consuming; to have the gateway encode what clients send, write from: json")
	}
	if cmp.Or(spec.GetFrom(), "avro") == "avro" {
		rejectEncodingOptions(spec, at, "this needs from: json; Avro from clients is always validated, and refused if it does not fit")
	}
}

func checkDecoding(spec *api.Schema, at location) {
	checkFormat(spec.GetAs(), at.at("as"))
	if spec.GetFrom() != "" {
		at.at("from").report("this is for producing; to have the gateway decode what is stored, write as: json")
	}
	rejectEncodingOptions(spec, at, "this is for producing, with from: json; remove it here")
}

func rejectEncodingOptions(spec *api.Schema, at location, message string) {
	if spec.GetValidate() {
		at.at("validate").report("%s", message)
	}
	if spec.GetFormatAsJsonWhenEncodeFailed() {
		at.at("formatAsJsonWhenEncodeFailed").report("%s", message)
	}
}

func checkFormat(format string, at location) {
	if format != "" && format != "avro" && format != "json" {
		at.report("%q is not a format; write json or avro", format)
	}
}
