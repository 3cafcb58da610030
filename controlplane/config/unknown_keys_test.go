package config_test

import "testing"

func TestAWrongKeyIsReportedWithItsLikelyFix(t *testing.T) {
	newFolder(t).rejects(t, []change{
		{"misspelt", bindLine, "bnid: 127.0.0.1:9192 #!", `public: unknown key "bnid"; did you mean "bind"?`},
		{"other case", "virtualTopics:", "VirtualTopics: #!", `did you mean "virtualTopics"?`},
		{"snake case", "brokerIds: 0-3}", "broker_ids: 0-3} #!", `did you mean "brokerIds"?`},
		{"like no other", bootstrapLine, bootstrapLine + "\n    colour: red #!", `unknown key "colour"; use bootstrap, tls or sasl`},
		{"inside controls", "produce: {}", "produce: {retention: long} #!", `unknown key "retention"; use quota`},
		{"too far in", "0-3}", "0-3, plaintext: true} #!", `"plaintext" does not belong here but further out, in groups.external.listeners.public`},
		{"too far out", bindLine, bindLine + inListener + "advertisedFirst: 1 #!", `"advertisedFirst" does not belong here but under ports`},
		{"no space after the colon", "password: " + passwordRef + "}", "password:" + password + "} #!", `"password" needs a colon and a space`},
		{"repeated setting", bindLine, bindLine + inListener + "bind: 127.0.0.1:1 #!", `"bind" is repeated from line 9; remove one`},
		{"repeated name", lastLine, lastLine + "\n  acme: {} #!", `subscriptions: "acme" is repeated from line 19`},
		{"two routings", portsLine, portsLine + inListener + `sni: {brokers: "b{id}.example:1"} #!`, "cannot be combined with ports; keep one"},
		{"password and verifier", passwordRef + "}", passwordRef + ", verifier: x} #!", "cannot be combined with password"},
		{"name with a slash", "      public:", "      a/b: #!", `"a/b" is not a simple name`},
	})
}

func TestAValueOfTheWrongTypeIsReportedWithTheRightForm(t *testing.T) {
	newFolder(t).rejects(t, []change{
		{"text for a number", "9193, brokerIds: 0-3}", "many, brokerIds: 0-3} #!", "ports.first: has a value of the wrong type; write a whole number"},
		{"negative number", "9193, brokerIds: 0-3}", "-1, brokerIds: 0-3} #!", "write a whole number"},
		{"yes for true", bindLine, "bind: 0.0.0.0:9192" + inListener + "plaintext: yes #!", "write true or false"},
		{"value for a list", lastLine, "consume: orders #!", "cannot be a single value; write a list"},
		{"list for a value", "0-3}", "[0, 1]} #!", "brokerIds: cannot be a list; write text"},
		{"list for named entries", "subscriptions:\n  acme:", "subscriptions: #!\n- acme:", "put each entry under its name, with no dash"},
		{"true for controls", "produce: {}", "produce: true #!", "write produce: {} to allow it"},
		{"controls left blank", "produce: {}", "produce: #!", "has no value; write produce: {} to allow it"},
		{"TLS left blank", bootstrapLine, bootstrapLine + "\n    tls: #!", "clusters.main.tls: has no value"},
		{"date with no time", passwordRef + "}", passwordRef + ", expires: 2040-01-01} #!", `as in "2030-01-01T00:00:00Z"`},
		{"missing setting", "public:\n        cluster: main\n        " + bindLine, "public: #!\n        cluster: main", `bind: is missing; add it, as in bind: "127.0.0.1:9192"`},
		{"empty setting", "source: internal.orders.v3", `source: "" #!`, "cannot be empty or zero; fill it in"},
		{"no routing", "public:\n        cluster: main\n        " + bindLine + inListener + portsLine, "public: #!\n        cluster: main\n        " + bindLine, "add one of ports, sni or sidecar"},
		{"no password", ", password: " + passwordRef + "}", "} #!", "add one of password or verifier"},
	})
}
