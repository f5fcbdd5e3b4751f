import com.alibaba.fastjson.JSON;
import java.io.PrintWriter;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Writes every record of a log as RocketMQ's own decoder reads it, one JSON object a line.
 * Arguments: the output file, the bytes that precede each record (DLedger's entry header), and the segments in order.
 */
public final class RecordDump {
    private static final int MAGIC_V1 = 0xDAA320A7;
    private static final int MAGIC_V2 = 0xDAA320AB;

    public static void main(String[] args) throws Exception {
        int header = Integer.parseInt(args[1]);
        try (PrintWriter out = new PrintWriter(args[0], StandardCharsets.UTF_8)) {
            for (int i = 2; i < args.length; i++) {
                try (FileChannel file = FileChannel.open(Path.of(args[i]))) {
                    ByteBuffer segment = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
                    for (int at = header; isRecord(segment, at); at += segment.getInt(at) + header) {
                        out.println(JSON.toJSONString(describe(segment.slice(at, segment.getInt(at)))));
                    }
                }
            }
        }
    }

    private static boolean isRecord(ByteBuffer segment, int at) {
        if (at + 8 > segment.limit()) return false;
        int magic = segment.getInt(at + 4);
        return magic == MAGIC_V1 || magic == MAGIC_V2;
    }

    private static Map<String, Object> describe(ByteBuffer record) throws NoSuchAlgorithmException {
        MessageExt message = MessageDecoder.decode(record.duplicate(), true, false);
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("commitLogOffset", message.getCommitLogOffset());
        fields.put("storeSize", message.getStoreSize());
        fields.put("topic", message.getTopic());
        fields.put("queueId", message.getQueueId());
        fields.put("queueOffset", message.getQueueOffset());
        fields.put("flag", message.getFlag());
        fields.put("sysFlag", message.getSysFlag());
        fields.put("bodyCRC", message.getBodyCRC());
        fields.put("bornTimestamp", message.getBornTimestamp());
        fields.put("bornHost", host(message.getBornHost()));
        fields.put("storeTimestamp", message.getStoreTimestamp());
        fields.put("storeHost", host(message.getStoreHost()));
        fields.put("reconsumeTimes", message.getReconsumeTimes());
        fields.put("preparedTransactionOffset", message.getPreparedTransactionOffset());
        fields.put("offsetMsgId", message.getMsgId());
        fields.put("properties", message.getProperties() == null ? Map.of() : new TreeMap<>(message.getProperties()));

        // The decoder answers null where it cannot inflate the body.
        MessageExt inflated = MessageDecoder.decode(record.duplicate(), true, true);
        if (inflated != null) fields.put("bodySha256", sha256(inflated.getBody()));
        return fields;
    }

    private static String host(SocketAddress address) {
        return address.toString().replace("/", "");
    }

    private static String sha256(byte[] body) throws NoSuchAlgorithmException {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(body == null ? new byte[0] : body));
    }
}
