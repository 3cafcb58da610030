//go:build e2e

package equivalence

// A difference is an intended one between a gateway and a broker. Its pattern matches lines of compare, and stated quotes docs/reference/protocol.md.
type difference struct{ stated, pattern string }

var differences = []difference{
	{"They do not see brokers' error texts", `ErrorMessage = .* -> null$`},
	{"members' hosts", `ClientHost = some -> empty$`},
	{"Clients are told that none was opened", `^Fetch v\d+, opening a session: SessionID = \d+ -> 0$`},
	{"ApiVersions offers those versions below", `^ApiVersions .*: ApiKeys\[\d+\]\.\w+ = \d+ -> missing$`},
	{"The only feature flag shown is `transaction.version`", `^ApiVersions .*: (Supported|Finalized)Features\[.* -> missing$`},
	{"DescribeConfigs shows only these keys", `^DescribeConfigs .*Configs\[segment\.bytes\].* -> missing$`},
	{"AddPartitionsToTxn from version 4", `^ApiVersions .*: ApiKeys\[24\]\.MaxVersion = 5 -> 3$`},
	{"The epoch of the feature flags may lag", `^ApiVersions .*: FinalizedFeaturesEpoch = \d+ -> \d+$`},
	{"A topic id that the listener publishes to no one", `Topics\[payroll\].*\.ErrorCode = 29 -> 100$`},
	{"UNKNOWN_TOPIC_OR_PARTITION. Metadata never creates it", `^Metadata v[0-3], .*Topics\[absent\]\.ErrorCode = 29 -> 3$`},
	{"OPERATION_NOT_ATTEMPTED for the other topics", `^AddPartitionsToTxn .*mixed: Topics\[absent\].*ErrorCode = 3 -> 55$`},
	{"Authentication errors have the gateway's own texts", `^SASLAuthenticate .*: ErrorMessage = `},
	{"every handshake's response lists the mechanisms", `^SASLHandshake v., authenticated: SupportedMechanisms = null -> `},
	{"A refused topic has no id and no leader", `^AlterShareGroupOffsets .*Topics\[(inbox|payroll|theirs)\]\.TopicID = \w+ -> 0+$`},
	{"A refused topic has no id and no leader", `^Share(Fetch|Acknowledge) .*Topics\[(inbox|payroll|theirs)\].*CurrentLeader\.\w+ = 0 -> -1$`},
}
