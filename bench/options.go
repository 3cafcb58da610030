package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

const (
	maxLoadTime                        = time.Minute
	minBadClientTime, maxBadClientTime = 10 * time.Second, 10 * time.Minute
)

type options struct {
	cases       []benchCase
	list        bool
	rounds      int
	loadTime    time.Duration
	connections int
	pidFile     string
	// warmUp is how long a case runs before it is measured, and brokerWarmUp how much longer if it is the first of its load.
	warmUp, brokerWarmUp time.Duration
	// badClientTime is how long the case "siege" is measured, or zero if it is not chosen.
	badClientTime time.Duration
	// hostileLoads has the loads of the case "shield", or none if it is not chosen.
	hostileLoads []hostile.Load
}

func parseOptions(args []string) (options, error) {
	chosen := options{warmUp: 300 * time.Millisecond, brokerWarmUp: 2 * time.Second}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	pattern := flags.String("cases", "", "run only the cases whose names match this `regexp`, such as ^schema/validate")
	seconds := flags.Float64("seconds", 0.025, "how long the load runs on one proxy in each round")
	badClientSeconds := flags.Int("siege-seconds", 60, "in the case siege, how long the good client is measured among the bad ones")
	loads := flags.String("loads", "", "in the case shield, run only the loads whose names match this `regexp`")
	flags.BoolVar(&chosen.list, "list", false, "print the names of the chosen cases, and run none")
	flags.IntVar(&chosen.rounds, "rounds", 40, "how many times each proxy is measured in each case")
	flags.IntVar(&chosen.connections, "connections", testbed.Workers, "how many connections there are, each with one request in flight")
	flags.StringVar(&chosen.pidFile, "pid-file", "", "write the gateway's process id to this `file` when a case's first round starts")
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}
	chosen.loadTime = time.Duration(*seconds * float64(time.Second))
	badClientTime := time.Duration(*badClientSeconds) * time.Second
	switch {
	case flags.NArg() > 0:
		return options{}, fmt.Errorf("%q is not a flag: choose cases with -cases", flags.Arg(0))
	case chosen.rounds < 1 || chosen.connections < 1:
		return options{}, errors.New("-rounds and -connections must be at least 1")
	case chosen.loadTime <= 0 || chosen.loadTime > maxLoadTime:
		return options{}, fmt.Errorf("-seconds must be above 0 and at most %.0f", maxLoadTime.Seconds())
	case badClientTime < minBadClientTime || badClientTime > maxBadClientTime:
		return options{}, fmt.Errorf("-siege-seconds must be from %.0f to %.0f", minBadClientTime.Seconds(), maxBadClientTime.Seconds())
	}

	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		return options{}, fmt.Errorf("-cases: %w", err)
	}
	for _, c := range allCases() {
		if wanted.MatchString(c.name) {
			chosen.cases = append(chosen.cases, c)
		}
	}
	if wanted.MatchString(badClientCase) {
		chosen.badClientTime = badClientTime
	}
	if wanted.MatchString(hostileCase) {
		chosen.hostileLoads, err = chooseLoads(*loads)
		if err != nil {
			return options{}, fmt.Errorf("-loads: %w", err)
		}
	}
	if len(chosen.cases) == 0 && chosen.badClientTime == 0 && chosen.hostileLoads == nil {
		return options{}, fmt.Errorf("-cases matches neither %s, %s nor any name that -list prints", badClientCase, hostileCase)
	}
	return chosen, nil
}

func chooseLoads(pattern string) (loads []hostile.Load, err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, load := range hostile.Loads() {
		names = append(names, load.Name)
		if wanted.MatchString(load.Name) {
			loads = append(loads, load)
		}
	}
	if loads == nil {
		return nil, fmt.Errorf("it matches none of %s", strings.Join(names, ", "))
	}
	return loads, nil
}
