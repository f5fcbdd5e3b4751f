import com.alibaba.fastjson.JSONObject;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;

/** Makes up messages. The options are described at `send` in harness/broker.ts. */
final class Messages {
    private static final int USUAL_SIZE = 120;

    // Seeded, so that a regenerated sample store rolls its segments at the same records.
    private final Random random = new Random(7);

    Message create(String topic, String key, JSONObject options) {
        String body = body(key, options.containsKey("size") ? options.getIntValue("size") : USUAL_SIZE);
        if (options.containsKey("body")) body = options.getString("body");
        Message message = new Message(topic, options.getString("tag"), key, body.getBytes(StandardCharsets.UTF_8));
        if (options.containsKey("level")) message.setDelayTimeLevel(options.getIntValue("level"));
        JSONObject properties = options.getJSONObject("properties");
        if (properties != null) {
            properties.forEach((name, value) -> MessageAccessor.putProperty(message, name, value.toString()));
        }
        return message;
    }

    /** JSON of half to one and a half times the size, from so few letters that it compresses well. */
    private String body(String key, int size) {
        StringBuilder text = new StringBuilder("{\"key\":\"" + key + "\",\"note\":\"订单 ");
        int length = size / 2 + random.nextInt(size);
        while (text.length() < length) text.append((char) ('a' + random.nextInt(6)));
        return text.append("\"}").toString();
    }
}
