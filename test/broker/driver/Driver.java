import static com.alibaba.fastjson.serializer.SerializerFeature.DisableCircularReferenceDetect;
import static com.alibaba.fastjson.serializer.SerializerFeature.WriteNonStringKeyAsString;

import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.JSONObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Lets a test drive a broker and its clients. Each line on stdin is a JSON request, {id, command, ...arguments}, and
 * gets a line on stdout, {id, result} or {id, error}.
 */
public final class Driver {
    private final PrintStream replies = System.out;
    private final Server server = new Server();
    private final Producers producers = new Producers();
    private final Consumers consumers = new Consumers();

    public static void main(String[] args) throws IOException {
        Driver driver = new Driver();
        System.setOut(System.err); // RocketMQ prints to stdout, which is kept for replies.
        driver.serve();
    }

    private void serve() throws IOException {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        // Requests run on other threads, so that the end of stdin is seen even while one of them hangs.
        ExecutorService threads = Executors.newCachedThreadPool();
        for (String line; (line = requests.readLine()) != null; ) {
            JSONObject request = JSON.parseObject(line);
            threads.execute(() -> answer(request));
        }
        // The test's process is gone, and nobody else would end this one.
        Runtime.getRuntime().halt(1);
    }

    private void answer(JSONObject request) {
        JSONObject reply = new JSONObject();
        reply.put("id", request.get("id"));
        try {
            reply.put("result", run(request));
        } catch (Throwable failure) {
            failure.printStackTrace();
            reply.put("error", failure.toString());
        }
        replies.println(JSON.toJSONString(reply, WriteNonStringKeyAsString, DisableCircularReferenceDetect));
    }

    private Object run(JSONObject request) throws Exception {
        String command = request.getString("command");
        String topic = request.getString("topic");
        String group = request.getString("group");
        return switch (command) {
            case "register" -> server.register();
            case "keys" -> server.keys(topic);
            case "queueEnd" -> server.queueEnd(topic, request.getIntValue("queue"));
            case "committed" -> server.committed(group, topic);
            case "received" -> consumers.received(group).toArray();
            case "consumed" -> consumers.consumed(group).toArray();
            case "offsetOf" -> server.offsetOf(group, topic, request.getIntValue("queue"));
            case "nextOffset" -> server.nextOffset(topic, request.getLongValue("offset"));
            case "decodeOffsets" -> server.decodeOffsets(request.getString("text"));
            case "logEnd" -> server.logEnd();
            case "writtenEnd" -> server.writtenEnd();
            case "isMaster" -> server.isMaster();
            case "undispatched" -> server.store().dispatchBehindBytes();
            case "pull" -> Pulls.pull(server.store(), topic, request.getIntValue("queue"));
            case "query" -> Pulls.query(server.store(), topic, request.getString("key"));
            case "request" -> server.request(request.getIntValue("code"), properties(request), request.getString("body"));
            case "topicStats" -> server.topicStats(topic);
            case "consumeStats" -> server.consumeStats(group);
            case "config" -> server.config();
            case "advanceTimers" -> server.schedules().advanceTimers(request.getLongValue("time"));
            case "resumeTimers" -> server.schedules().resumeTimers();
            case "put" -> server.put(topic, request.getIntValue("queue"), request.getString("body"), properties(request));
            default -> {
                act(command, topic, group, request);
                yield null;
            }
        };
    }

    private static Map<String, String> properties(JSONObject request) {
        Map<String, String> properties = new HashMap<>();
        request.getJSONObject("properties").forEach((name, value) -> properties.put(name, value.toString()));
        return properties;
    }

    private void act(String command, String topic, String group, JSONObject request) throws Exception {
        switch (command) {
            case "startNameServer" -> Server.startNameServer();
            case "load" -> server.load(request.getString("conf"));
            case "start" -> server.start();
            case "createTopic" -> server.createTopic(topic, request.getIntValue("queues"));
            case "deleteTopic" -> server.deleteTopic(topic);
            case "commit" -> server.commit(group, topic, request.getIntValue("queue"), request.getLongValue("offset"));
            case "holdTimers" -> server.schedules().holdTimers();
            case "preferLeader" -> server.preferLeader(request.getString("node"));
            case "save" -> server.save();
            case "expire" -> server.expire();
            case "send" -> producers.send(topic, request);
            case "transact" -> producers.transact(topic, request);
            case "commitOnCheck" -> producers.commitOnCheck(topic);
            case "consume" -> consumers.start(group, topic, request);
            case "stopConsumers" -> consumers.stop();
            case "stop" -> {
                consumers.stop();
                producers.stop();
                System.exit(0); // The broker stops in its shutdown hook, as it does on SIGTERM.
            }
            default -> throw new IllegalArgumentException("Unknown command " + command);
        }
    }
}
