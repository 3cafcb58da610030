"""librdkafka with Confluent's Avro serializer and deserializer, for e2e/schemas.

The one argument is a JSON object with librdkafka's `settings`, the `registry`'s URL, and `steps`.
A step names a `topic`, and has either `values` to send or a `count` of values to print, one to a
line. With a `subject`, values pass through the serializer, under `schema`, or the deserializer.
"""

import json
import sys
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Object = dict[str, Any]


def raise_if(error: KafkaError | None, _: Message) -> None:
    if error is not None:
        raise KafkaException(error)


def encode(registry: SchemaRegistryClient, step: Object, text: str) -> bytes | None:
    if "subject" not in step:
        return text.encode()
    schema, subject, topic = step["schema"], step["subject"], step["topic"]
    record = json.loads(text)
    # manual: begin
    serializer = AvroSerializer(
        registry,
        schema,
        conf={
            "subject.name.strategy": lambda context, record_name: subject,
            "auto.register.schemas": False,
        },
    )
    context = SerializationContext(topic, MessageField.VALUE)
    value: bytes | None = serializer(record, context)
    # manual: end
    return value


def decode(registry: SchemaRegistryClient, step: Object, value: bytes) -> str:
    if "subject" not in step:
        return value.decode()
    deserializer = AvroDeserializer(
        registry,
        conf={"subject.name.strategy": lambda context, record_name: step["subject"]},
    )
    record = deserializer(
        value, SerializationContext(step["topic"], MessageField.VALUE)
    )
    return json.dumps(record, separators=(",", ":"))


def send(settings: Object, registry: SchemaRegistryClient, step: Object) -> None:
    producer = Producer(settings | {"compression.type": "snappy", "acks": 1})
    for text in step["values"]:
        value = encode(registry, step, text)
        producer.produce(step["topic"], value, on_delivery=raise_if)
    # A flush with no timeout would hold back what the callback raises.
    while producer.flush(1) > 0:
        pass


def show(settings: Object, registry: SchemaRegistryClient, step: Object) -> None:
    consumer = Consumer(
        settings
        | {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
    )
    consumer.assign([TopicPartition(step["topic"], 0, OFFSET_BEGINNING)])
    messages = consumer.consume(step["count"], timeout=60)
    for message in messages:
        raise_if(message.error(), message)
        print(decode(registry, step, message.value() or b""))
    consumer.close()


def main() -> None:
    job = json.loads(sys.argv[1])
    registry = SchemaRegistryClient({"url": job["registry"]})
    for step in job["steps"]:
        (send if "values" in step else show)(job["settings"], registry, step)


if __name__ == "__main__":
    main()
