package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

// recordsPerTrip is as many as one poll of the librdkafka driver waits for.
const recordsPerTrip = 1000

// An application is a real client library's producer and consumer, with their default settings.
// A record is written as partition:value.
type application interface {
	Send(topic string, records []string) error
	Poll() ([]string, error)
}

type startApplication func(t testbed.T, p *proxy, topic string) application

func clientCases() []benchCase {
	cases := []benchCase{
		bulkCase("client/franz-go", roundTrips("franz-go", startFranz)),
		bulkCase("client/java", roundTrips("java", startJava)),
		bulkCase("client/librdkafka", roundTrips("librdkafka", startLibrdkafka)),
	}
	for i := range cases {
		cases[i].setup = setup{tls: true, advertised: true}
	}
	return cases
}

// roundTrips writes records of 1 KiB and reads them back. Each proxy has a topic of its own.
func roundTrips(library string, start startApplication) load {
	topics := numbered(2, topic{name: library, partitions: 1})
	return load{kind: library, topics: topics, single: true, open: func(t testbed.T, p *proxy, _ int) exchange {
		name := p.nameOf(p.ownTopic(topics))
		app := start(t, p, name)
		records := make([]string, recordsPerTrip)
		for i := range records {
			records[i] = "0:" + string(randomValue(kibibyte))
		}
		return func() (int, error) {
			if err := app.Send(name, records); err != nil {
				return 0, err
			}
			return 2 * recordsPerTrip * kibibyte, readBack(app, records)
		}
	}}
}

func readBack(app application, unread []string) error {
	for deadline := time.Now().Add(testbed.Timeout); len(unread) > 0; {
		read, err := app.Poll()
		switch {
		case err != nil:
			return err
		case len(read) > len(unread) || !slices.Equal(read, unread[:len(read)]):
			return errors.New("the records that were read are not those that were written")
		case time.Now().After(deadline):
			return fmt.Errorf("%d records never came back", len(unread))
		}
		unread = unread[len(read):]
	}
	return nil
}

func startJava(t testbed.T, p *proxy, topic string) application {
	return startDriven(t, p, topic, testbed.Java(t, "Client"), testbed.JavaAccess(p.Address, p.authority, subscription))
}

func startLibrdkafka(t testbed.T, p *proxy, topic string) application {
	return startDriven(t, p, topic, testbed.Librdkafka(t), testbed.LibrdkafkaAccess(p.Address, p.authority, subscription))
}

func startDriven(t testbed.T, p *proxy, topic string, argv, access []string) application {
	if !p.isGateway {
		access = append(access, "security.protocol=SSL")
	}
	app := testbed.Launch(t, argv...).Connect(t, access...)
	app.MustCall(t, "producer")
	app.MustCall(t, "consumer", topic, "group.id="+topic, "auto.offset.reset=earliest")
	return app
}

func startFranz(t testbed.T, p *proxy, topic string) application {
	options := []kgo.Opt{kgo.SeedBrokers(p.Address), kgo.DialTLSConfig(p.tls), kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic)}
	if p.isGateway {
		options = append(options, p.credential.Option())
	}
	client, err := kgo.NewClient(options...)
	testbed.Must(t, err)
	t.Cleanup(client.Close)
	return testbed.Franz{Client: client}
}
