import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.apache.avro.Conversions;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;

/** Draws one value of a schema, by the logical types that Java finds valid there. */
final class Sample {
  /** A value as Java's writer takes it, and as Jackson takes its plain JSON. */
  record Value(Object datum, Object plain) {
    Value(Object both) {
      this(both, both);
    }
  }

  private static final int DEEPEST = 4;
  private static final List<String> TEXTS = List.of("", "café", "日本 😀", "\"\\\n", "12");

  private final Random random;
  /** Says that the value has a decimal or a fixed uuid, which Avro's own JSON writes as bytes. */
  boolean hasLogicalBytes;

  Sample(Random random) {
    this.random = random;
  }

  Value draw(Schema schema, int depth) {
    LogicalType logical = schema.getLogicalType();
    String name = logical == null ? "" : logical.getName();
    if (logical instanceof LogicalTypes.Decimal decimal) {
      return decimal(schema, decimal);
    } else if (name.equals("uuid")) {
      return uuid(schema);
    } else if (name.equals("date")) {
      int day = random.nextInt(-50_000, 50_000);
      return new Value(day, LocalDate.ofEpochDay(day).toString());
    } else if (name.contains("time")) {
      return time(name);
    }
    return switch (schema.getType()) {
      case NULL -> new Value(null);
      case BOOLEAN -> new Value(random.nextBoolean());
      case INT -> new Value(random.nextInt());
      case LONG -> new Value(random.nextLong());
      case FLOAT -> new Value(random.nextInt(-999, 999) / 8f);
      case DOUBLE -> new Value(random.nextInt() / 8d);
      case STRING -> new Value(pick(TEXTS));
      case BYTES, FIXED -> bytes(schema);
      case ENUM -> symbol(schema);
      case UNION -> draw(pick(schema.getTypes()), depth);
      case ARRAY -> array(schema, depth + 1);
      case MAP -> map(schema, depth + 1);
      case RECORD -> record(schema, depth + 1);
    };
  }

  private <T> T pick(List<T> from) {
    return from.get(random.nextInt(from.size()));
  }

  private int count(int depth) {
    return depth > DEEPEST ? 0 : random.nextInt(3);
  }

  private Value decimal(Schema schema, LogicalTypes.Decimal type) {
    hasLogicalBytes = true;
    BigInteger digits = new BigInteger(200, random).mod(BigInteger.TEN.pow(Math.min(type.getPrecision(), 60)));
    BigDecimal value = new BigDecimal(random.nextBoolean() ? digits : digits.negate(), type.getScale());
    Conversions.DecimalConversion conversion = new Conversions.DecimalConversion();
    boolean fixed = schema.getType() == Schema.Type.FIXED;
    return new Value(fixed ? conversion.toFixed(value, schema, type) : conversion.toBytes(value, schema, type), value);
  }

  private Value uuid(Schema schema) {
    UUID id = new UUID(random.nextLong(), random.nextLong());
    if (schema.getType() == Schema.Type.STRING) {
      return new Value(id.toString());
    }
    hasLogicalBytes = true;
    return new Value(new Conversions.UUIDConversion().toFixed(id, schema, schema.getLogicalType()), id.toString());
  }

  private Value time(String name) {
    ChronoUnit unit = ChronoUnit.valueOf(name.substring(name.lastIndexOf('-') + 1).toUpperCase(Locale.ROOT));
    long perDay = ChronoUnit.DAYS.getDuration().dividedBy(unit.getDuration());
    boolean ofDay = name.startsWith("time-");
    long count = ofDay ? random.nextLong(perDay) : random.nextLong(-50_000 * perDay, 50_000 * perDay);
    String fraction = "S".repeat(Long.toString(perDay / 86_400).length() - 1);
    String pattern = (ofDay ? "" : "uuuu-MM-dd'T'") + "HH:mm:ss." + fraction + (name.startsWith("timestamp") ? "'Z'" : "");
    String text = DateTimeFormatter.ofPattern(pattern).format(Instant.EPOCH.plus(count, unit).atOffset(ZoneOffset.UTC));
    return name.equals("time-millis") ? new Value((int) count, text) : new Value(count, text);
  }

  private Value bytes(Schema schema) {
    boolean fixed = schema.getType() == Schema.Type.FIXED;
    byte[] bytes = new byte[fixed ? schema.getFixedSize() : random.nextInt(5)];
    random.nextBytes(bytes);
    return new Value(fixed ? new GenericData.Fixed(schema, bytes) : ByteBuffer.wrap(bytes), new String(bytes, StandardCharsets.ISO_8859_1));
  }

  private Value symbol(Schema schema) {
    String symbol = pick(schema.getEnumSymbols());
    return new Value(new GenericData.EnumSymbol(schema, symbol), symbol);
  }

  private Value array(Schema schema, int depth) {
    List<Object> data = new ArrayList<>();
    List<Object> plain = new ArrayList<>();
    for (int left = count(depth); left > 0; left--) {
      Value item = draw(schema.getElementType(), depth);
      data.add(item.datum());
      plain.add(item.plain());
    }
    return new Value(data, plain);
  }

  private Value map(Schema schema, int depth) {
    Map<String, Object> data = new LinkedHashMap<>();
    Map<String, Object> plain = new LinkedHashMap<>();
    for (int left = count(depth); left > 0; left--) {
      Value entry = draw(schema.getValueType(), depth);
      data.put("key" + left, entry.datum());
      plain.put("key" + left, entry.plain());
    }
    return new Value(data, plain);
  }

  private Value record(Schema schema, int depth) {
    GenericData.Record datum = new GenericData.Record(schema);
    Map<String, Object> plain = new LinkedHashMap<>();
    for (Schema.Field field : schema.getFields()) {
      Value value = draw(field.schema(), depth);
      datum.put(field.pos(), value.datum());
      plain.put(field.name(), value.plain());
    }
    return new Value(datum, plain);
  }
}
