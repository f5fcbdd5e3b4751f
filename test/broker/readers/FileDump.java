import io.openmessaging.storage.dledger.entry.DLedgerEntry;
import io.openmessaging.storage.dledger.entry.DLedgerEntryCoder;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.rocketmq.store.ConsumeQueueExt.CqExtUnit;
import org.apache.rocketmq.store.SelectMappedBufferResult;
import org.apache.rocketmq.store.ha.autoswitch.EpochFileCache;
import org.apache.rocketmq.store.index.*;
import org.apache.rocketmq.store.queue.CqUnit;
import org.apache.rocketmq.store.timer.*;

/** Reads files with the broker's own classes. Arguments come in pairs: a decoder's name, and a file. */
public class FileDump {
    static String name;

    static void row(Object... fields) {
        System.out.println(name + " " + Arrays.toString(fields));
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < args.length; i += 2) {
            name = args[i];
            read(args[i + 1], ByteBuffer.wrap(Files.readAllBytes(Paths.get(args[i + 1]))));
        }
        System.exit(0);
    }

    static void read(String file, ByteBuffer bytes) throws Exception {
        switch (name) {
            case "decodeIndexHeader": {
                IndexHeader it = new IndexHeader(bytes);
                it.load();
                row(it.getBeginTimestamp(), it.getEndTimestamp(), it.getBeginPhyOffset(), it.getEndPhyOffset(), it.getHashSlotCount(), it.getIndexCount());
                break;
            }
            case "decodeIndexEntry": {
                IndexFile it = new IndexFile(file, 500, 2000, 0, 0);
                it.load();
                for (String key : System.getProperty("keys").split(" ")) {
                    List<Long> offsets = new ArrayList<>();
                    it.selectPhyOffset(offsets, key, 2000, 0, Long.MAX_VALUE);
                    for (long offset : offsets) row(it.indexKeyHashMethod(key), offset);
                }
                break;
            }
            case "decodeTimerSlot": {
                TimerWheel wheel = new TimerWheel(file, 604800, 1000);
                for (long index = 0; index < 1209600; index++) {
                    Slot it = wheel.getRawSlot(index * 1000);
                    if (it.timeMs != 0) row(it.timeMs / 1000, it.firstPos, it.lastPos, it.num);
                }
                break;
            }
            case "decodeTimerCheckpoint": {
                TimerCheckpoint it = new TimerCheckpoint(file);
                row(it.getLastReadTimeMs(), it.getLastTimerLogFlushPos(), it.getLastTimerQueueOffset(), it.getMasterTimerQueueOffset());
                break;
            }
            case "decodeDLedgerEntry":
                while (bytes.getInt(bytes.position()) == 1) {
                    DLedgerEntry it = DLedgerEntryCoder.decode(bytes);
                    row(it.getPos(), it.getSize(), it.getIndex(), it.getTerm(), Arrays.hashCode(it.getBody()));
                }
                break;
            case "decodeBatchUnit": {
                var constructor = Class.forName("org.apache.rocketmq.store.queue.BatchConsumeQueue$BatchConsumeQueueIterator").getDeclaredConstructors()[0];
                constructor.setAccessible(true);
                Object[] parts = new Object[constructor.getParameterCount()];
                parts[parts.length - 1] = new SelectMappedBufferResult(0, bytes, bytes.limit(), null);
                for (Iterator<?> units = (Iterator<?>) constructor.newInstance(parts); units.hasNext(); ) {
                    CqUnit it = (CqUnit) units.next();
                    if (it.getSize() > 0) row(it.getPos(), it.getSize(), it.getTagsCode(), it.getQueueOffset(), it.getBatchNum());
                }
                break;
            }
            case "decodeExtUnit": {
                var read = CqExtUnit.class.getDeclaredMethod("read", ByteBuffer.class);
                read.setAccessible(true);
                for (CqExtUnit it = new CqExtUnit(); (boolean) read.invoke(it, bytes); it = new CqExtUnit())
                    row(it.getSize(), it.getTagsCode(), it.getMsgStoreTime(), Arrays.hashCode(it.getFilterBitMap() != null ? it.getFilterBitMap() : new byte[0]));
                break;
            }
            case "decodeEpochFile": {
                EpochFileCache cache = new EpochFileCache(file);
                cache.initCacheFromFile();
                for (var it : cache.getAllEntries()) row(it.getEpoch(), it.getStartOffset());
            }
        }
    }
}
