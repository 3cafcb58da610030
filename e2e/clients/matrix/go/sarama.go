package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

func saramaConfig(a access) *sarama.Config {
	// manual: begin
	config := sarama.NewConfig()
	config.Net.TLS.Enable, config.Net.TLS.Config = true, a.tls
	config.Net.SASL.Enable = true
	config.Net.SASL.Mechanism = sarama.SASLMechanism(a.mechanism)
	config.Net.SASL.User, config.Net.SASL.Password = a.username, a.password
	// sarama has no SCRAM of its own. This wraps github.com/xdg-go/scram.
	config.Net.SASL.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{mechanism: a.mechanism} }
	// manual: end
	return config
}

type scramClient struct {
	*scram.ClientConversation

	mechanism string
}

func (c *scramClient) Begin(username, password, authorizationID string) error {
	hash := map[string]scram.HashGeneratorFcn{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[c.mechanism]
	client, err := hash.NewClient(username, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}

func saramaProduce(a access, topic, codec string, values []string) error {
	config := saramaConfig(a)
	config.Producer.Return.Successes = true
	if codec != "" {
		if err := config.Producer.Compression.UnmarshalText([]byte(codec)); err != nil {
			return err
		}
	}
	producer, err := sarama.NewSyncProducer([]string{a.bootstrap}, config)
	if err != nil {
		return err
	}
	defer producer.Close()
	var messages []*sarama.ProducerMessage
	for _, value := range values {
		messages = append(messages, &sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)})
	}
	err = producer.SendMessages(messages)
	if each, ok := errors.AsType[sarama.ProducerErrors](err); ok {
		return each[0]
	}
	return err
}

func saramaConsume(a access, topic, group string, count int) error {
	config := saramaConfig(a)
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	consumer, err := sarama.NewConsumerGroup([]string{a.bootstrap}, group, config)
	if err != nil {
		return err
	}
	defer consumer.Close()
	ctx, done := context.WithCancel(context.Background())
	defer done()
	handler := &printer{count: int64(count), done: done}
	for err == nil && ctx.Err() == nil {
		err = consumer.Consume(ctx, []string{topic}, handler)
	}
	return err
}

// printer calls done when it has printed count records.
type printer struct {
	count   int64
	printed atomic.Int64
	done    func()
}

func (*printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (p *printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Println(string(message.Value))
		session.MarkMessage(message, "")
		if p.printed.Add(1) == p.count {
			p.done()
		}
	}
	return nil
}
