package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

// addPlacement gives the minimal example a zone with this host's gateway and the cluster's brokers, and a second with neither.
func (s *shell) addPlacement() (health string) {
	health = testbed.Loopback(testbed.FreePorts(s.t, 1))
	s.edit("    listeners:", `    placement:
      healthBind: `+health+`
      zones:
        here: {location: /home/here, racks: [krack], gateways: [127.0.0.1]}
        there: {location: /away/there}
    listeners:`)
	s.edit("host: 127.0.0.1", `host: "{gateway}"`)
	return health
}

func TestTopologyDrawsTheFileAndFailsWhereItIsNotWhole(t *testing.T) {
	t.Parallel()
	const command = "headgate topology -c examples/minimal.yaml"
	s := newShell(t)
	s.run(command, exitFailed, "has a placement")
	s.run("headgate topology", exitUsage, "-c FILE")
	s.addPlacement()
	s.run(command, exitOK, "/away\n└─ there\n/home\n└─ here\n   └─ 127.0.0.1\n", "graded strict", source+": 3 partitions offline")
	s.run(command+" -o json", exitOK, `"through": "here"`, `"grade": "fail"`)
	s.edit("[krack]", "[elsewhere]")
	s.run(command, exitOK, "graded soft", "no zone has the racks of brokers [0 1 2]")
	s.edit("{location: /away/there}", "{drained: true}")
	s.run(command, exitFailed, "fewer than 2 zones in service")
	s.cluster.Close()
	s.run(command, exitFailed, "└─ 127.0.0.1", "cannot ask its cluster")
}

func TestAPlacementAddedLiveIsCheckedUntilTheGatewayDrains(t *testing.T) {
	t.Parallel()
	testbed.AllowOpenFiles(t, 4096)
	s := newShell(t)
	s.edit("    listeners:", "    admin: {socket: admin.sock}\n    listeners:")
	s.start("exec headgate run -c examples/minimal.yaml --zone here --workers 1").await("is ready")
	health := s.addPlacement()
	answers := func(want int) func() error {
		return func() error {
			conn, err := testbed.Dial(health, nil)
			if err != nil {
				return err
			}
			defer conn.Close()
			if _, err := fmt.Fprint(conn, "GET / HTTP/1.1\r\n\r\n"); err != nil {
				return err
			}
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != want {
				return errors.New(response.Status)
			}
			return nil
		}
	}
	testbed.Eventually(t, answers(http.StatusOK))
	s.roundTrip("acme", password)
	s.awaitCommand("headgate topology -o json --socket examples/admin.sock || true", exitOK, `"seenBy"`, `"through": "here"`)

	notHTTP := testbed.Connect(t, health, nil)
	_, err := fmt.Fprint(notHTTP, strings.Repeat("x", 5000))
	testbed.Must(t, err)
	if len(notHTTP.AwaitClose(t)) > 0 {
		t.Error("what was no health check got an answer")
	}

	// With a request now and then, each of these could keep its place for ever.
	const many = 2*policy.MaxPeers + 50
	for range many {
		_, err := fmt.Fprint(testbed.Connect(t, health, nil), "GET / HTTP/1.1\r\n\r\n")
		testbed.Must(t, err)
	}
	testbed.Must(t, answers(http.StatusOK)())

	s.run("headgate drain -c examples/minimal.yaml", exitOK, "has drained")
	testbed.Must(t, answers(http.StatusServiceUnavailable)())
}
