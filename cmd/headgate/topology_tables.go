package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/headgate/headgate/api"
)

func showTopology(out io.Writer, response *api.TopologyResponse) {
	for i, group := range response.GetGroups() {
		if i > 0 {
			fmt.Fprintln(out)
		}
		source := "according to its configuration file"
		if group.GetSeenBy() != "" {
			source = "as gateway " + printable(group.GetSeenBy()) + " sees it"
		}
		if len(group.GetZones()) > 0 {
			fmt.Fprintf(out, "Group %s, %s. minZones is %d.\n\n", group.GetGroup(), source, group.GetMinZones())
			showTree(out, group)
		}
		for _, listener := range group.GetListeners() {
			fmt.Fprintf(out, "\nListener %s is graded %s.\n", printable(listener.GetListener()), printable(listener.GetGrade()))
			showPaths(out, listener.GetBrokers())
			fmt.Fprintln(out)
			showLosses(out, listener.GetLosses())
		}
		for j, problem := range group.GetProblems() {
			if j == 0 {
				fmt.Fprintln(out)
			}
			fmt.Fprintln(out, "warning:", printable(problem))
		}
	}
}

// showTree relies on the zones being in order of location.
func showTree(out io.Writer, group *api.GroupTopology) {
	var rows [][]string
	add := func(label, state string) {
		rows = append(rows, []string{label})
		if state != "" && group.GetSeenBy() != "" {
			rows[len(rows)-1] = []string{label, state}
		}
	}
	zones := group.GetZones()
	regionOf := func(i int) string {
		if i < 0 || i >= len(zones) {
			return ""
		}
		return path.Dir(zones[i].GetLocation())
	}
	for i, zone := range zones {
		if regionOf(i) != regionOf(i-1) {
			add(regionOf(i), "")
		}
		branch, indent := treePrefixes(regionOf(i) != regionOf(i+1))
		add(branch+withAlias(path.Base(zone.GetLocation()), zone.GetName()), zone.GetState())
		for j, gateway := range zone.GetGateways() {
			branch, _ := treePrefixes(j == len(zone.GetGateways())-1)
			add(indent+branch+withAlias(gateway.GetHost(), gateway.GetId()), gateway.GetState())
		}
	}
	showTable(out, rows)
}

// treePrefixes returns the text before a node of a tree, and before its children.
func treePrefixes(last bool) (branch, indent string) {
	if last {
		return "└─ ", "   "
	}
	return "├─ ", "│  "
}

func withAlias(name, other string) string {
	if other == "" || other == name {
		return name
	}
	return name + " (" + other + ")"
}

func showPaths(out io.Writer, brokers []*api.BrokerPath) {
	rows := [][]string{{"BROKER", "RACK", "ZONE", "THROUGH", "STANDBYS", "CLIENTS USE"}}
	for _, b := range brokers {
		rows = append(rows, []string{
			fmt.Sprint(b.GetId()), cmp.Or(b.GetRack(), "-"), b.GetZone(), b.GetThrough(), listed(b.GetStandbys(), "-"), cmp.Or(b.GetAddress(), "-"),
		})
	}
	showTable(out, rows)
}

func showLosses(out io.Writer, losses []*api.ZoneLoss) {
	rows := [][]string{{"ZONE LOST", "GRADE", "ITS GATEWAYS ALONE", "ITS BROKERS TOO"}}
	for _, loss := range losses {
		var moves, topics []string
		for _, move := range loss.GetMoves() {
			moves = append(moves, fmt.Sprintf("%d to %s", move.GetId(), move.GetThrough()))
		}
		for _, topic := range loss.GetTopics() {
			topics = append(topics, describeLoss(topic))
		}
		if len(topics) == 0 {
			topics = []string{"every source topic survives"}
		}
		rows = append(rows, []string{loss.GetZone(), loss.GetGrade(), "moves " + listed(moves, "no broker"), topics[0]})
		for _, topic := range topics[1:] {
			rows = append(rows, []string{"", "", "", topic})
		}
	}
	showTable(out, rows)
}

func describeLoss(topic *api.TopicLoss) string {
	var effects []string
	if count := len(topic.GetOffline()); count > 0 {
		effects = append(effects, partitions(count)+" offline")
	}
	if count := len(topic.GetUnwritable()); count > 0 {
		effects = append(effects, fmt.Sprintf("%s below min.insync.replicas=%d", partitions(count), topic.GetMinInsyncReplicas()))
	}
	if topic.GetLagging() {
		effects = append(effects, "until its replicas are in sync")
	}
	return topic.GetTopic() + ": " + strings.Join(effects, ", ")
}

func partitions(count int) string {
	if count == 1 {
		return "1 partition"
	}
	return fmt.Sprint(count, " partitions")
}

func listed(items []string, none string) string { return cmp.Or(strings.Join(items, ", "), none) }
