import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.broker.offset.ConsumerOffsetManager;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.constant.PermName;
import org.apache.rocketmq.namesrv.NamesrvStartup;
import org.apache.rocketmq.remoting.netty.NettyClientConfig;
import org.apache.rocketmq.remoting.netty.NettyRemotingClient;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RemotingSysResponseCode;
// Wildcards, because MessageExtBrokerInner moved between these packages.
import org.apache.rocketmq.common.message.*;
import org.apache.rocketmq.store.*;

/** The broker, started the way its own launcher starts it, and what can be asked of its store. */
final class Server {
    static final String NAME_SERVER = "127.0.0.1:9876";
    private static final String TOPIC_OF_EVERY_BROKER = "TBW102";
    // From RequestCode, which 4.x and 5.x keep in different packages.
    private static final int GET_ROUTEINFO_BY_TOPIC = 105;
    private static final int GET_TOPIC_STATS_INFO = 202;
    private static final int GET_CONSUME_STATS = 208;
    private static final int DELETE_TOPIC_IN_BROKER = 215;

    private volatile BrokerController broker;

    static void startNameServer() {
        NamesrvStartup.main(new String[0]);
    }

    /** The first half of a start: opens the store and recovers it, without the lock. Exits the JVM if that fails. */
    void load(String conf) {
        broker = BrokerStartup.createBrokerController(new String[] {"-c", conf});
    }

    /** The second half: takes the lock and begins to serve. */
    void start() {
        BrokerStartup.start(broker);
    }

    void createTopic(String topic, int queues) {
        int readWrite = PermName.PERM_READ | PermName.PERM_WRITE;
        broker.getTopicConfigManager().updateTopicConfig(new TopicConfig(topic, queues, queues, readWrite));
        broker.registerBrokerAll(true, false, true);
    }

    /** Registers with the name server, and tells whether clients can now find this broker. */
    boolean register() throws Exception {
        broker.registerBrokerAll(true, false, true);
        byte[] route = ask(NAME_SERVER, GET_ROUTEINFO_BY_TOPIC, "topic", TOPIC_OF_EVERY_BROKER).getBody();
        return route != null && new String(route, StandardCharsets.UTF_8).contains(broker.getBrokerAddr());
    }

    /** Sends the request that `mqadmin deleteTopic` sends. */
    void deleteTopic(String topic) throws Exception {
        RemotingCommand response = ask(broker.getBrokerAddr(), DELETE_TOPIC_IN_BROKER, "topic", topic);
        if (response.getCode() != RemotingSysResponseCode.SUCCESS) throw new IllegalStateException(response.toString());
    }

    /** The answer that `mqadmin topicStatus` prints. */
    String topicStats(String topic) throws Exception {
        return askBroker(GET_TOPIC_STATS_INFO, "topic", topic);
    }

    /** The answer that `mqadmin consumerProgress` prints. */
    String consumeStats(String group) throws Exception {
        return askBroker(GET_CONSUME_STATS, "consumerGroup", group);
    }

    /** Sends a request as a client would, and gives the answer's code and how many messages it holds. */
    Map<String, Object> request(int code, Map<String, String> fields, String body) throws Exception {
        RemotingCommand request = RemotingCommand.createRequestCommand(code, null);
        fields.forEach(request::addExtField);
        if (body != null) request.setBody(body.getBytes(StandardCharsets.UTF_8));
        RemotingCommand response = ask("127.0.0.1:" + broker.getNettyServerConfig().getListenPort(), request);
        int messages = response.getBody() == null ? 0 : MessageDecoder.decodes(ByteBuffer.wrap(response.getBody())).size();
        return Map.of("code", response.getCode(), "messages", messages, "fields", response.getExtFields() == null ? Map.of() : response.getExtFields());
    }

    private String askBroker(int code, String field, String value) throws Exception {
        RemotingCommand response = ask("127.0.0.1:" + broker.getNettyServerConfig().getListenPort(), code, field, value);
        if (response.getCode() != RemotingSysResponseCode.SUCCESS) throw new IllegalStateException(response.toString());
        return new String(response.getBody(), StandardCharsets.UTF_8);
    }

    /** Hands a message straight to the store, and returns the slot that it was given. */
    long put(String topic, int queue, String body, Map<String, String> properties) {
        MessageExtBrokerInner message = new MessageExtBrokerInner();
        message.setTopic(topic);
        message.setQueueId(queue);
        message.setBody(body.getBytes(StandardCharsets.UTF_8));
        MessageAccessor.setProperties(message, new HashMap<>(properties));
        message.setPropertiesString(MessageDecoder.messageProperties2String(properties));
        message.setBornTimestamp(System.currentTimeMillis());
        message.setBornHost(new InetSocketAddress("127.0.0.1", 0));
        message.setStoreHost(broker.getStoreHost());
        // A send creates its topic, and queues without one are a fault.
        if (queueCount(topic) == 0 && !topic.matches("(?i)(rmq_sys_|SCHEDULE_TOPIC|%LMQ%).*")) {
            int queues = Math.max(4, queue + 1);
            broker.getTopicConfigManager().updateTopicConfig(new TopicConfig(topic, queues, queues, PermName.PERM_READ | PermName.PERM_WRITE));
        }
        PutMessageResult result = store().putMessage(message);
        if (!result.isOk()) throw new IllegalStateException(result.toString());
        return result.getAppendMessageResult().getLogicsOffset();
    }

    /** The broker's tables, as it holds them in memory. */
    Map<String, Object> config() throws ReflectiveOperationException {
        return Map.of(
            "topics", broker.getTopicConfigManager().getTopicConfigTable(),
            "groups", broker.getSubscriptionGroupManager().getSubscriptionGroupTable(),
            "offsets", broker.getConsumerOffsetManager().getOffsetTable(),
            "cursors", schedules().cursors());
    }

    /** Saves now what the broker saves every few seconds. */
    void save() throws ReflectiveOperationException {
        schedules().save();
        broker.getConsumerOffsetManager().persist();
    }

    Schedules schedules() throws ReflectiveOperationException {
        return new Schedules(broker);
    }

    /** Has the next clean-up delete old log files, whatever the hour. */
    void expire() {
        store().executeDeleteFilesManually();
    }

    /** The key of every message that a consumer of the topic would get, through the call that serves its pulls. */
    List<String> keys(String topic) throws Exception {
        List<String> keys = new ArrayList<>();
        for (int queue = 0; queue < queueCount(topic); queue++) {
            long end = queueEnd(topic, queue);
            for (long slot = store().getMinOffsetInQueue(topic, queue); slot < end; slot++) {
                keys.add(keyAt(topic, queue, slot));
            }
        }
        return keys;
    }

    long queueEnd(String topic, int queue) throws Exception {
        return store().getMaxOffsetInQueue(topic, queue);
    }

    long nextOffset(String topic, long offset) {
        GetMessageResult pulled = store().getMessage("test-reader", topic, 0, offset, 1, null);
        pulled.release();
        return pulled.getNextBeginOffset();
    }

    Object decodeOffsets(String text) {
        ConsumerOffsetManager offsets = new ConsumerOffsetManager(broker);
        offsets.decode(text);
        return offsets.getOffsetTable();
    }

    long logEnd() {
        return store().getMaxPhyOffset();
    }

    /** Under DLedger, `logEnd` is only as far as the log is committed. Its classes came with 4.5.0. */
    long writtenEnd() throws ReflectiveOperationException {
        Object part = ((DefaultMessageStore) store()).getCommitLog();
        if (!part.getClass().getSimpleName().equals("DLedgerCommitLog")) return logEnd();
        for (String getter : List.of("getdLedgerServer", "getdLedgerStore", "getDataFileList", "getMaxWrotePosition")) {
            part = part.getClass().getMethod(getter).invoke(part);
        }
        return (Long) part;
    }

    /** A DLedger leader hands over to this node once that has caught up. */
    void preferLeader(String id) throws ReflectiveOperationException {
        Object part = ((DefaultMessageStore) store()).getCommitLog();
        java.lang.reflect.Field field = part.getClass().getDeclaredField("dLedgerConfig");
        field.setAccessible(true);
        Object config = field.get(part);
        config.getClass().getMethod("setPreferredLeaderId", String.class).invoke(config, id);
    }

    /** An election changes the role to this one, whatever the conf says. */
    boolean isMaster() {
        return broker.getMessageStoreConfig().getBrokerRole().name().equals("SYNC_MASTER");
    }

    /** The sum of a group's offsets over the queues of a topic. */
    long committed(String group, String topic) {
        long sum = 0;
        for (int queue = 0; queue < queueCount(topic); queue++) {
            sum += Math.max(0, broker.getConsumerOffsetManager().queryOffset(group, topic, queue));
        }
        return sum;
    }

    long offsetOf(String group, String topic, int queue) {
        return broker.getConsumerOffsetManager().queryOffset(group, topic, queue);
    }

    void commit(String group, String topic, int queue, long offset) {
        broker.getConsumerOffsetManager().commitOffset("127.0.0.1", group, topic, queue, offset);
    }

    private static RemotingCommand ask(String address, int code, String field, String value) throws Exception {
        RemotingCommand request = RemotingCommand.createRequestCommand(code, null);
        request.addExtField(field, value);
        return ask(address, request);
    }

    private static RemotingCommand ask(String address, RemotingCommand request) throws Exception {
        NettyRemotingClient client = new NettyRemotingClient(new NettyClientConfig());
        client.start();
        try {
            return client.invokeSync(address, request, 20_000);
        } finally {
            client.shutdown();
        }
    }

    private String keyAt(String topic, int queue, long slot) {
        GetMessageResult pulled = store().getMessage("test-reader", topic, queue, slot, 1, null);
        try {
            if (pulled.getStatus() != GetMessageStatus.FOUND) {
                throw new IllegalStateException(topic + "/" + queue + " slot " + slot + ": " + pulled.getStatus());
            }
            ByteBuffer record = pulled.getMessageBufferList().get(0);
            return MessageDecoder.decode(record, true, false).getKeys();
        } finally {
            pulled.release();
        }
    }

    private int queueCount(String topic) {
        TopicConfig config = broker.getTopicConfigManager().selectTopicConfig(topic);
        return config == null ? 0 : config.getReadQueueNums();
    }

    MessageStore store() {
        return broker.getMessageStore();
    }
}
