"""A librdkafka client that the Go tests drive line by line.

The argument is the path of a Unix socket, and each connection to it is one application. Each
line that comes is a command and each line sent back its answer, with tabs between the fields. A
record is written as partition:value, and a setting as key=value.
"""

import socketserver
import sys
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

TIMEOUT_SECONDS = 90


def parse(pairs: list[str]) -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in pairs)


class Client:
    producer: Producer
    consumer: Consumer
    settings: dict[str, str]

    def configure(self, *pairs: str) -> None:
        self.settings = parse(list(pairs))

    def start_producer(self, *pairs: str) -> None:
        settings = self.settings | parse(list(pairs))
        self.producer = Producer(settings)
        if "transactional.id" in settings:
            self.producer.init_transactions(TIMEOUT_SECONDS)

    def start_consumer(self, topic: str, *pairs: str) -> None:
        self.consumer = Consumer(self.settings | parse(list(pairs)))
        self.consumer.subscribe([topic])

    def send(self, topic: str, *records: str) -> None:
        failures: list[KafkaError] = []

        def delivered(error: KafkaError | None, _: Message) -> None:
            if error is not None:
                failures.append(error)

        for record in records:
            partition, value = record.split(":", 1)
            self.producer.produce(
                topic, value.encode(), partition=int(partition), on_delivery=delivered
            )
        # Not flush, under which librdkafka spins while its records wait for their turn.
        while len(self.producer) > 0:
            self.producer.poll(0.01)
        if failures:
            raise KafkaException(failures[0])

    def poll(self) -> list[str]:
        records = []
        for message in self.consumer.consume(1000, 0.1):
            if (error := message.error()) is not None:
                raise KafkaException(error)
            records.append(f"{message.partition()}:{(message.value() or b'').decode()}")
        return records

    def assignment(self) -> list[str]:
        return [f"{held.topic}:{held.partition}" for held in self.consumer.assignment()]

    def watermarks(self) -> list[str]:
        """Each partition's high watermark, as the last Fetch answer gave them."""
        return [
            f"{held.partition}:{self.consumer.get_watermark_offsets(held, cached=True)[1]}"
            for held in self.consumer.assignment()
        ]

    def commit_offsets(self) -> None:
        self.consumer.commit(asynchronous=False)

    def begin(self) -> None:
        self.producer.begin_transaction()

    def end(self, outcome: str) -> None:
        self.producer.send_offsets_to_transaction(
            self.consumer.position(self.consumer.assignment()),
            self.consumer.consumer_group_metadata(),
            TIMEOUT_SECONDS,
        )
        if outcome == "commit":
            self.commit_transaction()
        else:
            self.abort_transaction()

    def commit_transaction(self) -> None:
        self.producer.commit_transaction(TIMEOUT_SECONDS)

    def abort_transaction(self) -> None:
        self.producer.abort_transaction(TIMEOUT_SECONDS)

    def leave(self) -> None:
        self.consumer.close()


class Application(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        client = Client()
        commands: dict[str, Callable[..., list[str] | None]] = {
            "settings": client.configure,
            "producer": client.start_producer,
            "consumer": client.start_consumer,
            "send": client.send,
            "poll": client.poll,
            "assignment": client.assignment,
            "watermarks": client.watermarks,
            "commitOffsets": client.commit_offsets,
            "begin": client.begin,
            "end": client.end,
            "commitTransaction": client.commit_transaction,
            "abortTransaction": client.abort_transaction,
            "leave": client.leave,
        }
        for line in self.rfile:
            command, *arguments = line.decode().rstrip("\n").split("\t")
            try:
                answer = ["ok", *(commands[command](*arguments) or [])]
            except KafkaException as failure:
                answer = ["failed", repr(failure)]
            self.wfile.write(("\t".join(answer) + "\n").encode())


if __name__ == "__main__":
    socketserver.ThreadingUnixStreamServer(sys.argv[1], Application).serve_forever()
