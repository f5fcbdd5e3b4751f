import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.namesrv.NamesrvStartup;

/** `serve CONF READY` runs a name server and a broker. `send TOPIC COUNT` is RocketMQ's own producer. */
public final class Cluster {
    private static final int QUEUES = 16;

    public static void main(String[] args) throws Exception {
        if (args[0].equals("serve")) serve(args[1], Path.of(args[2]));
        else send(args[1], Integer.parseInt(args[2]));
    }

    private static void serve(String conf, Path ready) throws Exception {
        System.setProperty("rocketmq.home.dir", System.getProperty("user.home"));
        System.setProperty("tls.server.mode", "disabled");
        NamesrvStartup.main(new String[0]);
        BrokerController broker = BrokerStartup.start(BrokerStartup.createBrokerController(new String[] {"-c", conf}));
        for (String topic : List.of("source", "target")) {
            broker.getTopicConfigManager().updateTopicConfig(new TopicConfig(topic, QUEUES, QUEUES, 6));
        }
        broker.registerBrokerAll(true, false, true);
        Files.createFile(ready);
    }

    /** One thread for each queue waits for every answer, which keeps the order as `resend` does. */
    private static void send(String topic, int count) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("bench");
        producer.setNamesrvAddr("127.0.0.1:9876");
        producer.setSendMsgTimeout(30_000);
        producer.start();
        byte[] body = "x".repeat(200).getBytes();
        List<Callable<Void>> senders = new ArrayList<>();
        for (MessageQueue queue : producer.fetchPublishMessageQueues(topic)) {
            senders.add(() -> {
                for (int i = 0; i < count / QUEUES; i++) {
                    producer.send(new Message(topic, "created", "order-" + queue.getQueueId() + "-" + i, body), queue);
                }
                return null;
            });
        }
        for (Future<Void> sender : Executors.newFixedThreadPool(QUEUES).invokeAll(senders)) sender.get();
        Runtime.getRuntime().halt(0);
    }
}
