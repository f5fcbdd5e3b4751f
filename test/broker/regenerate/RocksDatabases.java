import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;
import org.rocksdb.*;

/** Writes small databases with a broker's own RocksDB. Beside each, NAME.txt has what RocksDB reads from a copy. */
public class RocksDatabases {
    static final List<String> FAMILIES = List.of("default", "second");
    static Path out;

    interface Setup { void apply(ColumnFamilyOptions family, BlockBasedTableConfig table); }
    interface Work { void run(Writer writer) throws Exception; }

    public static void main(String[] args) throws Exception {
        RocksDB.loadLibrary();
        out = Files.createDirectories(Path.of(args[0]));
        for (String codec : List.of("NO", "SNAPPY", "ZLIB", "LZ4", "LZ4HC", "ZSTD"))
            write("codec-" + codec.toLowerCase(), (f, t) -> f.setCompressionType(CompressionType.valueOf(codec + "_COMPRESSION")), Writer::levels);
        for (int version = 2; version <= 4; version++) {
            int v = version;
            write("format-" + v, (f, t) -> t.setFormatVersion(v), Writer::levels);
        }
        write("index-deltas", (f, t) -> t.setIndexBlockRestartInterval(4), Writer::levels);
        write("index-partitioned", (f, t) -> t.setIndexType(IndexType.kTwoLevelIndexSearch).setMetadataBlockSize(64).setIndexBlockRestartInterval(2), Writer::levels);
        write("index-first-keys", (f, t) -> t.setIndexType(IndexType.kBinarySearchWithFirstKey).setIndexBlockRestartInterval(3), Writer::levels);
        write("index-hashed", (f, t) -> {
            f.useFixedLengthPrefixExtractor(2);
            t.setIndexType(IndexType.kHashSearch).setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash).setFilterPolicy(new BloomFilter(10));
        }, Writer::levels);
        write("universal", (f, t) -> f.setCompactionStyle(CompactionStyle.UNIVERSAL), w -> {
            for (int round = 0; round < 4; round++) {
                w.random(300, true);
                if (round == 1) w.compact();
            }
        });
        write("before-compaction", (f, t) -> { }, w -> {
            w.levels();
            w.flush();
            w.save("before-compaction");
            w.compact();
            w.save("after-compaction");
        });
        write("log-only", (f, t) -> { }, w -> {
            w.random(200, false);
            w.db.put(w.handles.get(0), key(7), new byte[70_000]);
            w.random(20, false);
            w.db.put(w.handles.get(0), key(8), new byte[40_000]);
            w.save("log-only");
            Path torn = copy(w.dir, out.resolve("log-torn"));
            try (var files = Files.newDirectoryStream(torn, "*.log")) {
                for (Path log : files) Files.write(log, Arrays.copyOf(Files.readAllBytes(log), (int) Files.size(log) - 100));
            }
            describe("log-torn");
        });

        write("unknown-merge", (f, t) -> { }, w -> w.db.merge(key(1), key(2)));
        write("unknown-blobs", (f, t) -> f.setEnableBlobFiles(true), w -> w.random(50, true));
        write("unknown-checksum", (f, t) -> t.setChecksumType(ChecksumType.kXXH3), w -> w.random(50, true));
        write("unknown-bzip2", (f, t) -> { f.setCompressionType(CompressionType.BZLIB2_COMPRESSION); t.setBlockSize(8192); }, w -> w.random(300, true));
        write("unknown-dictionary", (f, t) -> f.setCompressionType(CompressionType.ZSTD_COMPRESSION)
            .setCompressionOptions(new CompressionOptions().setMaxDictBytes(1024)), w -> w.random(300, true));
        write("unknown-order", (f, t) -> f.setComparator(BuiltinComparator.REVERSE_BYTEWISE_COMPARATOR), w -> w.db.put(key(1), key(2)));
    }

    /** Keys differ in length, some are the start of others, and a few are too long for a length of one byte. */
    static byte[] key(int number) {
        String text = String.format("k%03d", number / 2) + (number % 2 == 0 ? "" : number % 50 == 1 ? "\u00ff".repeat(200) : "\0");
        return text.getBytes(StandardCharsets.ISO_8859_1);
    }

    static ColumnFamilyOptions options;

    static void write(String name, Setup setup, Work work) throws Exception {
        var table = new BlockBasedTableConfig().setBlockSize(400).setBlockRestartInterval(4);
        options = new ColumnFamilyOptions().setCompressionType(CompressionType.LZ4_COMPRESSION).setDisableAutoCompactions(true)
            .setLevelCompactionDynamicLevelBytes(false).setTargetFileSizeBase(2000).setMergeOperator(new StringAppendOperator());
        setup.apply(options, table);
        options.setTableFormatConfig(table);
        Writer writer = new Writer(Files.createTempDirectory("db"), name.hashCode());
        work.run(writer);
        if (!Files.exists(out.resolve(name))) writer.save(name);
    }

    static RocksDB open(Path dir, List<ColumnFamilyHandle> handles) throws RocksDBException {
        var database = new DBOptions().setCreateIfMissing(true).setCreateMissingColumnFamilies(true)
            .setAtomicFlush(options.compactionStyle() == CompactionStyle.UNIVERSAL);
        var families = FAMILIES.stream().map(name -> new ColumnFamilyDescriptor(name.getBytes(), options)).toList();
        return RocksDB.open(database, dir.toString(), families, handles);
    }

    static Path copy(Path from, Path to) throws IOException {
        Files.createDirectories(to);
        try (Stream<Path> files = Files.list(from)) {
            for (Path file : files.toList())
                if (!file.getFileName().toString().matches("LOG.*|OPTIONS.*|LOCK|IDENTITY")) Files.copy(file, to.resolve(file.getFileName()));
        }
        return to;
    }

    static void describe(String name) throws Exception {
        List<ColumnFamilyHandle> handles = new ArrayList<>();
        List<String> lines = new ArrayList<>();
        try (RocksDB db = open(copy(out.resolve(name), Files.createTempDirectory("copy")), handles)) {
            for (int family = 0; family < handles.size(); family++) {
                try (RocksIterator entries = db.newIterator(handles.get(family), new ReadOptions().setTotalOrderSeek(true))) {
                    for (entries.seekToFirst(); entries.isValid(); entries.next())
                        lines.add(String.join(" ", FAMILIES.get(family), HexFormat.of().formatHex(entries.key()), HexFormat.of().formatHex(entries.value())));
                    entries.status();
                }
            }
        }
        Files.write(out.resolve(name + ".txt"), lines);
    }

    static class Writer {
        final List<ColumnFamilyHandle> handles = new ArrayList<>();
        final Path dir;
        final RocksDB db;
        final Random random;
        int once;

        Writer(Path dir, int seed) throws RocksDBException {
            this.dir = dir;
            db = open(dir, handles);
            random = new Random(seed);
            db.dropColumnFamily(db.createColumnFamily(new ColumnFamilyDescriptor("dropped".getBytes())));
        }

        /** Tables on three levels and two in level 0, and a log of which one family has flushed its share. */
        void levels() throws RocksDBException {
            for (int level = 3; level >= 0; level--) {
                random(level == 3 ? 600 : 150, true);
                if (level > 0) moveTo(level);
                // A snapshot keeps older entries and tombstones in the tables.
                db.getSnapshot();
            }
            random(60, true);
            random(40, false);
            db.flush(new FlushOptions(), handles.get(1));
            random(40, false);
        }

        void moveTo(int level) throws RocksDBException {
            for (ColumnFamilyHandle family : handles) {
                var files = db.getColumnFamilyMetaData(family).levels().get(0).files().stream().map(SstFileMetaData::fileName).toList();
                db.compactFiles(new CompactionOptions().setOutputFileSizeLimit(2000).setCompression(options.compressionType()), family, files, level, 0, null);
            }
        }

        void random(int writes, boolean flush) throws RocksDBException {
            for (int done = 0; done < writes; done += 5) {
                try (WriteBatch batch = new WriteBatch()) {
                    for (int i = 0; i < 5; i++) add(batch, handles.get(random.nextInt(4) / 3), random.nextInt(600));
                    batch.putLogData(key(0));
                    db.write(new WriteOptions(), batch);
                }
                if (done == writes / 10 * 5 && writes == 150) db.getSnapshot();
            }
            // A single delete is only for a key that was put once.
            for (ColumnFamilyHandle family : handles) {
                db.singleDelete(family, ("once" + once).getBytes());
                db.put(family, ("once" + (once + 1)).getBytes(), new byte[0]);
            }
            once++;
            if (flush) flush();
        }

        void add(WriteBatch batch, ColumnFamilyHandle family, int number) throws RocksDBException {
            int kind = random.nextInt(100);
            if (kind < 2) batch.deleteRange(family, key(number), key(number + 1 + random.nextInt(90)));
            else if (kind < 15) batch.delete(family, key(number));
            else batch.put(family, key(number), ByteBuffer.allocate(kind == 99 ? 300 : 28).putLong(random.nextInt(5000)).array());
        }

        void flush() throws RocksDBException {
            db.flush(new FlushOptions(), handles);
        }

        void compact() throws RocksDBException {
            for (ColumnFamilyHandle family : handles) db.compactRange(family);
        }

        /** A copy of an open database is what a kill leaves. */
        void save(String name) throws Exception {
            db.pauseBackgroundWork();
            copy(dir, out.resolve(name));
            db.continueBackgroundWork();
            describe(name);
        }
    }
}
