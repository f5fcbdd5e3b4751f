import java.io.File;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.rocketmq.common.BrokerConfig;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.store.ConsumeQueue;
import org.apache.rocketmq.store.DefaultMessageStore;
import org.apache.rocketmq.store.MappedFile;
import org.apache.rocketmq.store.MappedFileQueue;
import org.apache.rocketmq.store.MessageExtBrokerInner;
import org.apache.rocketmq.store.config.MessageStoreConfig;
import org.apache.rocketmq.store.stats.BrokerStatsManager;

/**
 * Runs RocketMQ 4.9.7's own store code.
 *
 * <pre>
 * write DIR MIB BODY QUEUES   traffic, 5% of it delayed, with the store's own service delivering meanwhile
 * park DIR COUNT              delayed messages that stay pending
 * stall DIR                   1,000 more messages at level 1, which nothing delivers
 * check DIR                   the record check of its recovery, over the whole log; prints the count
 * </pre>
 */
public class Stores {
    private static final InetSocketAddress HOST = new InetSocketAddress("127.0.0.1", 10911);
    private static final int QUEUES_PER_TOPIC = 8;
    /** Level 2 is long enough for its copies to land in later segments. Level 3 never falls due. */
    private static final String LEVELS = "1s 3s 365d";
    private static final SplittableRandom RANDOM = new SplittableRandom(1);

    public static void main(String[] args) throws Exception {
        // The store's threads would keep a failed run alive.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        String dir = args[1];
        switch (args[0]) {
            case "write" -> write(started(dir), Long.parseLong(args[2]) << 20, Integer.parseInt(args[3]), Integer.parseInt(args[4]));
            case "park" -> park(started(dir), Long.parseLong(args[2]));
            case "stall" -> stall(started(dir));
            default -> check(dir);
        }
        Runtime.getRuntime().halt(0);
    }

    private static DefaultMessageStore create(String dir) throws Exception {
        MessageStoreConfig config = new MessageStoreConfig();
        config.setStorePathRootDir(dir);
        config.setStorePathCommitLog(dir + "/commitlog");
        config.setMappedFileSizeCommitLog(256 << 20);
        config.setMessageDelayLevel(LEVELS);
        config.setFlushIntervalConsumeQueue(3_600_000);
        config.setMessageIndexEnable(false);
        config.setCleanFileForciblyEnable(false);
        config.setOsPageCacheBusyTimeOutMills(600_000);
        return new DefaultMessageStore(config, new BrokerStatsManager("bench", false), (a, b, c, d, e, f, g) -> {}, new BrokerConfig());
    }

    private static DefaultMessageStore started(String dir) throws Exception {
        DefaultMessageStore store = create(dir);
        if (!store.load()) throw new IllegalStateException("Cannot load " + dir);
        store.start();
        return store;
    }

    private static void write(DefaultMessageStore store, long bytes, int body, int queues) throws Exception {
        for (long n = 0; store.getMaxPhyOffset() < bytes; n++) {
            int level = n % 20 != 0 ? 0 : n % 2000 == 0 ? 3 : n % 100 == 20 ? 2 : 1;
            put(store, n, body / 2 + RANDOM.nextInt(body), RANDOM.nextInt(queues), level);
            if (queues > 1000 && n % 500 == 0 && n < queues * 20L) {
                while (store.dispatchBehindBytes() > 0) Thread.sleep(1);
                closeQueueFiles(store);
            }
        }
        // The log stops growing when levels 1 and 2 have delivered everything.
        for (long seen = -1; seen != store.getMaxPhyOffset() || store.dispatchBehindBytes() > 0; Thread.sleep(5000)) {
            seen = store.getMaxPhyOffset();
        }
        stop(store);
    }

    /** The store holds a descriptor for every queue file, more than many machines allow. Its mappings work without. */
    private static void closeQueueFiles(DefaultMessageStore store) throws Exception {
        Field files = ConsumeQueue.class.getDeclaredField("mappedFileQueue");
        files.setAccessible(true);
        for (var topic : store.getConsumeQueueTable().values()) {
            for (ConsumeQueue queue : topic.values()) {
                for (MappedFile file : ((MappedFileQueue) files.get(queue)).getMappedFiles()) file.getFileChannel().close();
            }
        }
    }

    private static void park(DefaultMessageStore store, long count) throws Exception {
        for (long n = 0; n < count; n++) put(store, n, 16, RANDOM.nextInt(200), 3);
        stop(store);
    }

    private static void stall(DefaultMessageStore store) throws Exception {
        store.getScheduleMessageService().shutdown();
        for (long n = 0; n < 1000; n++) put(store, n, 16, RANDOM.nextInt(200), 1);
        stop(store);
    }

    private static void stop(DefaultMessageStore store) throws Exception {
        while (store.dispatchBehindBytes() > 0) Thread.sleep(100);
        store.shutdown();
    }

    private static void put(DefaultMessageStore store, long n, int bodySize, int queue, int level) throws Exception {
        MessageExtBrokerInner message = new MessageExtBrokerInner();
        byte[] body = new byte[bodySize];
        RANDOM.nextBytes(body);
        message.setBody(body);
        message.setTopic("topic-" + queue / QUEUES_PER_TOPIC);
        message.setQueueId(queue % QUEUES_PER_TOPIC);
        message.setTags("tag" + n % 5);
        message.setKeys("order-" + n);
        MessageClientIDSetter.setUniqID(message);
        if (level > 0) message.setDelayTimeLevel(level);
        message.setBornTimestamp(System.currentTimeMillis());
        message.setBornHost(HOST);
        message.setStoreHost(HOST);
        message.setPropertiesString(MessageDecoder.messageProperties2String(message.getProperties()));
        if (!store.putMessage(message).isOk()) throw new IllegalStateException("The store refused message " + n + ". Is the disk full?");
    }

    private static void check(String dir) throws Exception {
        DefaultMessageStore store = create(System.getProperty("user.home") + "/unused");
        File[] files = new File(dir, "commitlog").listFiles();
        Arrays.sort(files);
        long records = 0;
        for (File file : files) {
            try (FileChannel channel = FileChannel.open(file.toPath())) {
                MappedByteBuffer log = channel.map(FileChannel.MapMode.READ_ONLY, 0, file.length());
                while (store.getCommitLog().checkMessageAndReturnSize(log, true).getMsgSize() > 0) records++;
            }
        }
        System.out.println(records);
    }
}
