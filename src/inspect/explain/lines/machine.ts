import { say } from '../../../formats/voice.js';
import type { Rules } from '../rule.js';
import { FREE_SPACE } from './common.js';

const THEN_CHECK = say('Then check the store before the next start.', '然后在下次启动之前检查存储。');

/** What the system or the JVM refuses, in English and in Chinese. Any line may have one of these as its cause. */
export const MACHINE_RULES: Rules = {
  'disk-full': {
    lines:
      'No space left on device | Disk quota exceeded | not enough space on the disk | 设备上没有空间 | 磁盘空间不足',
    verdict: 'needs-action',
    meaning: say('A disk has no space or no inodes left.', '磁盘空间或 inode 已用完。'),
    advice: say(
      `${FREE_SPACE} A file may be half written, so check the store before the next start.`,
      `${FREE_SPACE}可能有文件只写了一半，请在下次启动之前检查存储。`,
    ),
  },
  'disk-error': {
    lines: `Input/output error | Read-only file system | Structure needs cleaning | Stale file handle | 输入/输出错误
      只读文件系统 | 结构需要清理`,
    verdict: 'needs-action',
    meaning: say(
      'The disk or its file system has failed, or is mounted read-only.',
      '磁盘或文件系统出了故障，或被挂载为只读。',
    ),
    advice: say(
      'Stop the broker, read the kernel log, and copy the store to a sound disk. Then check the copy.',
      '请停掉 Broker，查看内核日志，把存储复制到完好的磁盘上，再检查那份拷贝。',
    ),
  },
  'mapped-access-failed': {
    lines: 'a fault occurred in*unsafe memory access | SIGBUS (0x',
    verdict: 'needs-action',
    meaning: say(
      'The system could not supply a page of a mapped file. The disk is full or failing, or the file was cut short while in use.',
      '系统无法提供映射文件的某一页。磁盘已满或有故障，或文件在使用中被截短。',
    ),
    advice: say(
      `Stop the broker, and check the free space and the kernel log. Delete no store file. ${THEN_CHECK}`,
      `请停掉 Broker，检查剩余空间和内核日志。不要删除任何存储文件。${THEN_CHECK}`,
    ),
  },
  'mapping-refused': {
    lines: 'Exception: Map failed | OutOfMemoryError: Map failed | ^Map failed',
    verdict: 'needs-action',
    meaning: say(
      'The process may not map another file: it has reached vm.max_map_count or its limit on virtual memory, or the JVM has 32 bits.',
      '进程不能再映射文件：已达到 vm.max_map_count 或虚拟内存上限，或 JVM 是 32 位的。',
    ),
    advice: say(
      `Raise the limit. Each log, queue and index file takes one mapping. Delete none of them. ${THEN_CHECK}`,
      `请调高上限。每个 CommitLog、ConsumeQueue 和 IndexFile 文件各占一个映射。不要删除它们。${THEN_CHECK}`,
    ),
  },
  'too-many-open-files': {
    lines: 'Too many open files | 打开的文件过多',
    verdict: 'needs-action',
    meaning: say(
      'The process has reached its limit of open files. Each store file and each connection takes one.',
      '进程已达到打开文件数的上限。每个存储文件和每个连接各占一个。',
    ),
    advice: say(
      `Raise ulimit -n, or LimitNOFILE under systemd. Delete no store file. ${THEN_CHECK}`,
      `请调高 ulimit -n，systemd 下则是 LimitNOFILE。不要删除任何存储文件。${THEN_CHECK}`,
    ),
  },
  'permission-denied': {
    lines: `(Permission denied) | IOException: *Permission denied | RocksDBException: *Permission denied
      file.AccessDeniedException | (Access is denied) | 权限不够 | 拒绝访问`,
    verdict: 'needs-action',
    meaning: say(
      "The broker's user may not read or write a file or folder that it needs.",
      'Broker 的用户无权读写它需要的文件或目录。',
    ),
    advice: say(
      'If it is in the store, verify reports it as store-not-writable, with the chown to run.',
      '如果它在存储目录中，verify 会报告 store-not-writable，并给出要执行的 chown。',
    ),
    pattern: /^.{0,80}?FileNotFoundException: (?<path>.{1,500}?) \([^()]{1,80}\)$/,
    cases: [
      {
        by: ['path'],
        meaning: say(
          "The broker's user may not write to <:path>, or may not read it.",
          'Broker 的用户无权写入或读取 <:path>。',
        ),
      },
    ],
  },
  'out-of-memory': {
    lines: `OutOfMemoryError: Java heap | OutOfMemoryError: GC overhead | OutOfMemoryError: Metaspace
      OutOfMemoryError: *direct buffer | OutOfDirectMemoryError | OutOfMemoryError: unable to create`,
    verdict: 'needs-action',
    meaning: say(
      'The JVM has run out of memory. A thread that met this may have died while the process runs on.',
      'JVM 内存耗尽。遇到该错误的线程可能已退出，而进程仍在运行。',
    ),
    advice: say(
      `Raise -Xmx or -XX:MaxMetaspaceSize, whichever it names, and restart. ${THEN_CHECK}`,
      `请按报错调高 -Xmx 或 -XX:MaxMetaspaceSize，然后重启。${THEN_CHECK}`,
    ),
    cases: [
      {
        has: 'direct buffer | OutOfDirectMemory',
        meaning: say(
          'The JVM has run out of direct memory, which holds network buffers and the transient store pool.',
          'JVM 的直接内存耗尽。网络缓冲区和 TransientStorePool 都使用直接内存。',
        ),
        advice: say(
          `Raise -XX:MaxDirectMemorySize. transientStorePoolEnable takes 5 GiB of it by default. ${THEN_CHECK}`,
          `请调高 -XX:MaxDirectMemorySize。transientStorePoolEnable 默认占用 5 GiB。${THEN_CHECK}`,
        ),
      },
      {
        has: 'unable to create',
        meaning: say('The JVM could not start another thread.', 'JVM 无法再创建线程。'),
        advice: say(
          `Raise ulimit -u or the container's limit on processes, or free some memory. ${THEN_CHECK}`,
          `请调高 ulimit -u 或容器的进程数上限，或释放一些内存。${THEN_CHECK}`,
        ),
      },
    ],
  },
  'memory-refused': {
    lines: `insufficient memory for the Java Runtime | os::commit_memory( | Native memory allocation (*failed
      Could not reserve enough space for | Cannot allocate memory | 无法分配内存`,
    verdict: 'needs-action',
    meaning: say('The system refused memory to the JVM.', '系统拒绝为 JVM 分配内存。'),
    advice: say(
      'At a start, lower -Xms, -Xmx and -Xmn in runbroker.sh, which asks for 8 GiB. Later on, also check vm.max_map_count.',
      '如果发生在启动时，请调低 runbroker.sh 中的 -Xms、-Xmx 和 -Xmn，该脚本默认申请 8 GiB。如果发生在运行中，还请检查 vm.max_map_count。',
    ),
    next: null,
  },
  'native-library-failed': {
    lines: `UnsatisfiedLinkError | librocksdbjni*was not found inside JAR | Unable to load the RocksDB shared library
      Could not initialize class org.rocksdb`,
    verdict: 'needs-action',
    meaning: say(
      "The JVM could not load a native library, such as RocksDB's. That is no fault of the store.",
      'JVM 无法加载本地库，例如 RocksDB 的。这不是存储的问题。',
    ),
    advice: say(
      "Check that the release supports this CPU and C library, and that java.io.tmpdir is writable and not mounted noexec. Do not change storeType to get round it: that hides the store's data.",
      '请确认该版本支持这种 CPU 和 C 库，且 java.io.tmpdir 可写、未以 noexec 挂载。不要靠修改 storeType 绕过：那样会看不到存储中的数据。',
    ),
    next: null,
  },
  'java-too-new': {
    lines: `InaccessibleObjectException | IllegalAccessError: *module | IllegalAccessException: *module
      Unrecognized VM option | Djava.ext.dirs=*is not supported | NoClassDefFoundError: sun/`,
    verdict: 'needs-action',
    meaning: say(
      'This Java refuses an option or an internal class that the release uses. That is no fault of the store.',
      '这个 Java 不支持该版本使用的某个参数或内部类。这不是存储的问题。',
    ),
    advice: say(
      'Use Java 8, or correct the option in runbroker.sh, or add the --add-opens for the package that it names.',
      '请使用 Java 8，或改正 runbroker.sh 中的参数，或为报错的包加上 --add-opens。',
    ),
    next: null,
  },
  'classes-do-not-fit': {
    lines: `UnsupportedClassVersionError | NoSuchMethodError | NoSuchFieldError | NoClassDefFoundError: */
      Could not find or load main class | 找不到或无法加载主类`,
    verdict: 'needs-action',
    meaning: say(
      'A class is absent, or was built for another Java or another version of a jar. That is no fault of the store.',
      '某个类不存在，或是为其他 Java 版本、其他版本的 jar 编译的。这不是存储的问题。',
    ),
    advice: say(
      'Check JAVA_HOME and ROCKETMQ_HOME, and that lib/ holds the jars of one release only.',
      '请检查 JAVA_HOME 和 ROCKETMQ_HOME，并确认 lib/ 中只有同一个版本的 jar。',
    ),
    next: null,
  },
  'port-in-use': {
    lines: 'Address already in use | 地址已在使用',
    verdict: 'needs-action',
    meaning: say('Another process listens on a port that this one needs.', '所需的端口已被另一个进程监听。'),
    advice: say(
      'A broker takes listenPort, the port 2 below it and its HA port. If the other process is a broker on the same store, stop the supervisor and check the store.',
      'Broker 会占用 listenPort、比它小 2 的端口和 HA 端口。如果另一个进程是使用同一份存储的 Broker，请停掉守护程序并检查存储。',
    ),
  },
};
