package main

import (
	"strings"

	"github.com/headgate/headgate/internal/testbed"
)

func authenticationCases() (cases []benchCase) {
	var setups []setup
	for _, mechanism := range append(testbed.Mechanisms(), testbed.OAuthBearer) {
		setups = append(setups, setup{mechanism: mechanism})
	}
	for _, s := range append(setups, setup{tls: true, mechanism: testbed.Plain}, setup{tls: true, mechanism: byCertificate}) {
		s.shortLived = true
		cases = append(cases, benchCase{name: "sign-in/" + s.transport() + "/" + strings.ToLower(s.mechanism), table: authenticationTable, setup: s, load: connectAndAskMetadata()})
	}
	return cases
}

// connectAndAskMetadata connects, authenticates, asks for a topic's metadata and disconnects. The response proves that it was admitted.
func connectAndAskMetadata() load {
	topics := oneRecord.produce(byID).topics
	return load{kind: "visit", topics: topics, open: func(_ testbed.T, p *proxy, _ int) exchange {
		name := p.nameOf(topics[0])
		return func() (int, error) {
			conn, err := p.dial(p.leader)
			if err != nil {
				return 0, err
			}
			defer conn.Close()
			return askMetadata(conn, testbed.MetadataRequest(12, name), name, 1)()
		}
	}}
}
