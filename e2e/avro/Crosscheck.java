import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;

/** Answers each line, a schema with its references, with why Java refuses it or with some values that Java writes under it. */
public final class Crosscheck {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int VALUES = 3;

  private Crosscheck() {}

  public static void main(String[] args) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.write(JSON.writeValueAsBytes(answer(JSON.readTree(line))));
      System.out.println();
    }
  }

  private static ObjectNode answer(JsonNode question) throws IOException {
    ObjectNode answer = JSON.createObjectNode();
    Schema schema;
    try {
      schema = parse(question);
    } catch (RuntimeException refusal) {
      return answer.put("refusal", refusal.toString());
    }
    Random random = new Random(question.get("seed").asLong());
    ArrayNode values = answer.putArray("values");
    for (int i = 0; i < VALUES; i++) {
      Sample sample = new Sample(random);
      Sample.Value value = sample.draw(schema, 0);
      ByteArrayOutputStream binary = new ByteArrayOutputStream();
      ByteArrayOutputStream wrapped = new ByteArrayOutputStream();
      write(schema, value.datum(), EncoderFactory.get().binaryEncoder(binary, null));
      write(schema, value.datum(), EncoderFactory.get().jsonEncoder(schema, wrapped));
      values.addObject()
          .put("binary", binary.toByteArray())
          .put("plain", JSON.writeValueAsString(value.plain()))
          .put("wrapped", sample.hasLogicalBytes ? "" : wrapped.toString(StandardCharsets.UTF_8));
    }
    return answer;
  }

  /** Sets the parser up as Confluent's registry does for a schema that it holds. */
  private static Schema parse(JsonNode question) {
    Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
    for (JsonNode reference : question.get("references")) {
      parser.parse(reference.asText());
    }
    return parser.parse(question.get("schema").asText());
  }

  private static void write(Schema schema, Object datum, Encoder encoder) throws IOException {
    new GenericDatumWriter<>(schema).write(datum, encoder);
    encoder.flush();
  }
}
