import com.alibaba.fastjson.JSONObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;

import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;

/** Consumes with the release's own client. The options are described at `consume` in harness/broker.ts. */
final class Consumers {
    private final List<DefaultMQPushConsumer> running = new ArrayList<>();
    private final Map<String, Collection<String>> received = new ConcurrentHashMap<>();
    private final Map<String, Collection<Object>> consumed = new ConcurrentHashMap<>();

    synchronized void start(String group, String topic, JSONObject options) throws Exception {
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
        String failing = options.containsKey("failing") ? options.getString("failing") : ".*";
        // The method came with 5.0.
        if (options.getBooleanValue("pop")) DefaultMQPushConsumer.class.getMethod("setClientRebalance", boolean.class).invoke(consumer, false);
        Predicate<List<MessageExt>> succeeds = messages -> {
            MessageExt first = messages.get(0);
            boolean isDone = first.getReconsumeTimes() >= failures || !String.valueOf(first.getKeys()).matches(failing);
            for (MessageExt message : messages) {
                received(group).add(String.valueOf(message.getKeys()));
                if (isDone) consumed(group).add(Map.of(
                    "topic", message.getTopic(), "key", String.valueOf(message.getKeys()), "id", message.getMsgId(),
                    "properties", message.getProperties(), "bodyHash", Arrays.hashCode(message.getBody()),
                    "time", System.currentTimeMillis()));
            }
            return isDone;
        };
        if (options.getBooleanValue("orderly")) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) ->
                succeeds.test(messages) ? ConsumeOrderlyStatus.SUCCESS : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                context.setDelayLevelWhenNextConsume(options.containsKey("retryLevel") ? options.getIntValue("retryLevel") : 1);
                return succeeds.test(messages) ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS : ConsumeConcurrentlyStatus.RECONSUME_LATER;
            });
        }
        consumer.start();
        running.add(consumer);
    }

    Collection<String> received(String group) {
        return received.computeIfAbsent(group, name -> new ConcurrentLinkedQueue<>());
    }

    Collection<Object> consumed(String group) {
        return consumed.computeIfAbsent(group, name -> new ConcurrentLinkedQueue<>());
    }

    synchronized void stop() {
        running.forEach(DefaultMQPushConsumer::shutdown);
        running.clear();
    }
}
