import com.alibaba.fastjson.JSONObject;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Consumes with the release's own client. The options are described at `consume` in harness/broker.ts. */
final class Consumers {
    private final List<DefaultMQPushConsumer> running = new ArrayList<>();
    private final Map<String, Collection<String>> received = new ConcurrentHashMap<>();

    synchronized void start(String group, String topic, JSONObject options) throws MQClientException {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        consumer.setNamesrvAddr(Server.NAME_SERVER);
        consumer.setInstanceName("consumer-" + running.size());
        consumer.setVipChannelEnabled(false);
        // The retry topic appears after the consumer has started, and by default is looked for every 30 s.
        consumer.setPollNameServerInterval(1000);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        if (options.containsKey("maxRetries")) consumer.setMaxReconsumeTimes(options.getIntValue("maxRetries"));
        if (options.containsKey("sql")) consumer.subscribe(topic, MessageSelector.bySql(options.getString("sql")));
        else consumer.subscribe(topic, options.containsKey("tags") ? options.getString("tags") : "*");

        int failures = options.getIntValue("failures");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> received(group).add(String.valueOf(message.getKeys())));
            context.setDelayLevelWhenNextConsume(1);
            return messages.get(0).getReconsumeTimes() < failures
                ? ConsumeConcurrentlyStatus.RECONSUME_LATER
                : ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        running.add(consumer);
    }

    Collection<String> received(String group) {
        return received.computeIfAbsent(group, name -> new ConcurrentLinkedQueue<>());
    }

    synchronized void stop() {
        running.forEach(DefaultMQPushConsumer::shutdown);
        running.clear();
    }
}
