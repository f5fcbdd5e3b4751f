import com.alibaba.fastjson.JSON;
import java.util.Map;

/** Does once what most cases do, so that the JVM can archive the classes that it takes. The argument is a conf. */
public final class Rehearsal {
    public static void main(String[] args) {
        int status = 0;
        try {
            rehearse(args[0]);
        } catch (Throwable failure) {
            failure.printStackTrace();
            status = 1;
        }
        Runtime.getRuntime().halt(status); // An orderly stop takes 5.x over 10 s.
    }

    private static void rehearse(String conf) throws Exception {
        Server server = new Server();
        Server.startNameServer();
        server.load(conf);
        server.start();
        server.createTopic("orders", 1);
        server.register();
        server.put("orders", 0, "body", Map.of("KEYS", "key"));
        server.save();
        JSON.toJSONString(server.config());
        JSON.toJSONString(Pulls.pull(server.store(), "orders", 0));
        JSON.toJSONString(Pulls.query(server.store(), "orders", "key"));
    }
}
