import com.alibaba.fastjson.JSONObject;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** Consumes with the release's own client. The options are described at `consume` in harness/broker.ts. */
final class Consumers {
    private final List<DefaultMQPushConsumer> running = new ArrayList<>();

    synchronized void start(String group, String topic, JSONObject options) throws MQClientException {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        consumer.setNamesrvAddr(Server.NAME_SERVER);
        consumer.setInstanceName("consumer-" + running.size());
        consumer.setVipChannelEnabled(false);
        // The retry topic appears after the consumer has started, and by default is looked for every 30 s.
        consumer.setPollNameServerInterval(1000);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        if (options.containsKey("maxRetries")) consumer.setMaxReconsumeTimes(options.getIntValue("maxRetries"));
        consumer.subscribe(topic, "*");

        int failures = options.getIntValue("failures");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            context.setDelayLevelWhenNextConsume(1);
            return messages.get(0).getReconsumeTimes() < failures
                ? ConsumeConcurrentlyStatus.RECONSUME_LATER
                : ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        running.add(consumer);
    }

    synchronized void stop() {
        running.forEach(DefaultMQPushConsumer::shutdown);
        running.clear();
    }
}
