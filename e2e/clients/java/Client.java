import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Kafka's own client, which the Go tests drive line by line.
 *
 * <p>The argument is the path of a Unix socket, and each connection to it is one application. Each
 * line that comes is a command and each line sent back its answer, with tabs between the fields. A
 * record is written as partition:value, and a setting as key=value.
 */
final class Client {
  private List<String> common;
  private KafkaProducer<String, String> producer;
  private KafkaConsumer<String, String> consumer;

  private Client() {}

  public static void main(String[] args) throws IOException {
    try (var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(args[0]));
      while (true) {
        var connection = server.accept();
        new Thread(() -> new Client().serve(connection)).start();
      }
    }
  }

  private void serve(SocketChannel connection) {
    var input = new BufferedReader(Channels.newReader(connection, StandardCharsets.UTF_8));
    var output = new PrintWriter(Channels.newWriter(connection, StandardCharsets.UTF_8), true);
    input.lines().forEach(line -> output.println(answer(List.of(line.split("\t")))));
  }

  private String answer(List<String> fields) {
    try {
      return "ok\t" + String.join("\t", run(fields.get(0), rest(fields)));
    } catch (ExecutionException | InterruptedException | RuntimeException failure) {
      failure.printStackTrace();
      return "failed\t" + failure.toString().replace('\n', ' ');
    }
  }

  private List<String> run(String command, List<String> args)
      throws ExecutionException, InterruptedException {
    switch (command) {
      case "settings" -> common = args;
      case "producer" -> startProducer(settings(args));
      case "consumer" -> startConsumer(args.get(0), settings(rest(args)));
      case "send" -> send(args.get(0), rest(args));
      case "commitOffsets" -> consumer.commitSync();
      case "begin" -> producer.beginTransaction();
      case "end" -> end(args.get(0).equals("commit"));
      case "commitTransaction" -> producer.commitTransaction();
      case "abortTransaction" -> producer.abortTransaction();
      case "leave" -> consumer.close();
      case "poll" -> {
        return poll();
      }
      case "assignment" -> {
        return consumer.assignment().stream().map(Client::name).toList();
      }
      default -> {
        try (var admin = Admin.create(settings(List.of()))) {
          return AdminCommands.run(admin, command, args);
        }
      }
    }
    return List.of();
  }

  private void startProducer(Map<String, Object> settings) {
    producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    if (settings.containsKey("transactional.id")) {
      producer.initTransactions();
    }
  }

  private void startConsumer(String topic, Map<String, Object> settings) {
    consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of(topic));
  }

  private void send(String topic, List<String> records)
      throws ExecutionException, InterruptedException {
    var outcomes = new ArrayList<Future<RecordMetadata>>();
    for (var record : records) {
      var parts = record.split(":", 2);
      outcomes.add(
          producer.send(new ProducerRecord<>(topic, Integer.valueOf(parts[0]), null, parts[1])));
    }
    for (var outcome : outcomes) {
      outcome.get();
    }
  }

  private List<String> poll() {
    var records = new ArrayList<String>();
    for (var record : consumer.poll(Duration.ofMillis(100))) {
      records.add(record.partition() + ":" + record.value());
    }
    return records;
  }

  private void end(boolean commit) {
    var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
    for (var partition : consumer.assignment()) {
      offsets.put(partition, new OffsetAndMetadata(consumer.position(partition)));
    }
    producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
    if (commit) {
      producer.commitTransaction();
    } else {
      producer.abortTransaction();
    }
  }

  private Map<String, Object> settings(List<String> own) {
    var settings = new HashMap<String, Object>();
    for (var pairs : List.of(common, own)) {
      for (var pair : pairs) {
        var parts = pair.split("=", 2);
        settings.put(parts[0], parts[1]);
      }
    }
    return settings;
  }

  static String name(TopicPartition partition) {
    return partition.topic() + ":" + partition.partition();
  }

  private static List<String> rest(List<String> fields) {
    return fields.subList(1, fields.size());
  }
}
