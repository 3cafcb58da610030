"""librdkafka, through Confluent's binding."""

from os import environ
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from program import main, show


def fail_on_refused_sign_in(error: KafkaError) -> None:
    if error.code() == KafkaError._AUTHENTICATION:
        raise KafkaException(error)


def settings() -> dict[str, Any]:
    # manual: begin
    return {
        "bootstrap.servers": environ["BOOTSTRAP"],
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": environ["CA_FILE"],
        "sasl.mechanism": environ["MECHANISM"],
        "sasl.username": environ["USERNAME"],
        "sasl.password": environ["PASSWORD"],
        # librdkafka retries a refused authentication for ever, and tells only this callback.
        "error_cb": fail_on_refused_sign_in,
    }
    # manual: end


def delivered(error: KafkaError | None, _: Message) -> None:
    if error is not None:
        raise KafkaException(error)


def produce(topic: str, codec: str | None, values: list[bytes]) -> None:
    producer = Producer(settings() | ({"compression.type": codec} if codec else {}))
    for value in values:
        producer.produce(topic, value, on_delivery=delivered)
    # A flush with no timeout would hold back what the callbacks raise.
    while producer.flush(1) > 0:
        pass


def consume(topic: str, group: str, count: int) -> None:
    consumer = Consumer(
        settings() | {"group.id": group, "auto.offset.reset": "earliest"}
    )
    consumer.subscribe([topic])
    while count > 0:
        if (message := consumer.poll(1)) is not None:
            delivered(message.error(), message)
            show(message.value())
            count -= 1
    consumer.close()


if __name__ == "__main__":
    main("confluent-kafka", produce, consume, KafkaException)
