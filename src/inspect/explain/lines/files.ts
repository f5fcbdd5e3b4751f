import { say } from '../../../formats/voice.js';
import { pattern, type Rules } from '../rule.js';
import { SEE_EXCEPTION } from './common.js';

/** The mapped files of the log, the queues, the timers and DLedger. */
export const FILE_RULES: Rules = {
  'file-not-mapped': {
    lines: `^map file * Failed | Failed to map file | create file channel * Failed | ^Failed to create file
      create mappedFile exception | AllocateMappedFileService service has exception | ^Create mapped file for
      ^Failed to create directory: | create mapped file1 error for timer log | create mapped file2 error for timer log`,
    verdict: 'needs-action',
    meaning: say('The broker could not create or map a file.', 'Broker 无法创建或映射文件。'),
    advice: say(
      `${SEE_EXCEPTION} Check the free space, the limits on mappings and open files, and the store's owner.`,
      `${SEE_EXCEPTION}请检查剩余空间、内存映射数和打开文件数的上限，以及存储的属主。`,
    ),
    cases: [
      {
        has: 'No such file or directory | 没有那个文件或目录 | 系统找不到指定的路径',
        meaning: say(
          'The broker could not create a file, since its folder is absent and could not be made.',
          'Broker 无法创建文件，因为所在目录不存在且无法创建。',
        ),
        advice: say(
          "Check the store's paths in broker.conf, the mount, and that the broker's user may write there.",
          '请检查 broker.conf 中的存储路径、挂载情况，以及 Broker 的用户是否有写权限。',
        ),
      },
    ],
  },
  'write-failed': {
    lines: `Error occurred when force data to disk | Error occurred when append message to mappedFile
      Error occurred when commit data to FileChannel | Failed to write to mappedFile
      MappedFile.appendMessage return null | ^Append error for | ^Append blank error for | ^Blank * should ge
      ^Failed to flush @StoreCheckpoint | Failed to flush ConsumeQueueStore | Error in flush timerCheckpoint
      fileAppend failed for file | FlushRealTimeService service has exception
      CommitRealTimeService service has exception | FlushConsumeQueueService service has exception
      ^GroupCommitService service has exception | GroupCheckService service has exception
      Error occurred in TimerFlushService`,
    verdict: 'needs-action',
    meaning: say(
      'The broker could not write or flush a store file. What it had accepted may not be on the disk.',
      'Broker 无法写入存储文件或刷盘。已接收的消息可能没有落盘。',
    ),
    advice: say(
      `${SEE_EXCEPTION} Check the disk and the kernel log, and then the store, before any restart.`,
      `${SEE_EXCEPTION}请检查磁盘和内核日志，并在重启之前检查存储。`,
    ),
  },
  'file-creation-slow': {
    lines: 'create mmap timeout | this mmap request expired | never expected here | find preallocate mmap failed',
    verdict: 'depends',
    meaning: say(
      'The next log file was not ready when it was needed, so a send may have failed.',
      '需要下一个 CommitLog 文件时它还没准备好，可能有发送失败。',
    ),
    advice: say(
      'Harmless if rare. Otherwise look for a slow disk, memory pressure, or warmMapedFileEnable.',
      '偶尔出现没有影响。否则请排查磁盘过慢、内存紧张或 warmMapedFileEnable。',
    ),
    next: ['traffic'],
  },
  'write-buffers-short': {
    lines: 'TransientStorePool is not enough | TransientStorePool only remain',
    verdict: 'depends',
    meaning: say(
      'The transient store pool is short of buffers. With none left, the broker refuses sends.',
      'TransientStorePool 的缓冲区不足。用完之后 Broker 会拒绝发送。',
    ),
    advice: say(
      'Harmless if sends go through. Otherwise the disk lags behind the writes, or transientStorePoolSize is too low.',
      '如果发送正常，没有影响。否则是磁盘跟不上写入，或 transientStorePoolSize 太小。',
    ),
    next: ['traffic'],
  },
  'read-past-written': {
    lines: 'selectMappedBuffer request pos invalid | selectMapedBuffer request pos invalid | Get data failed pos:',
    verdict: 'depends',
    meaning: say(
      'A read{ of <#size> bytes at byte <#position> of a file} failed, or went past what is written there.',
      '一次读取{（文件的第 <#position> 字节处，<#size> 字节）}失败，或超出了已写入的范围。',
    ),
    advice: say(
      'Harmless if rare, or for a query by a wrong id. If it repeats, a unit or the index points past the data.',
      '偶尔出现，或是用错误的 id 查询，没有影响。如果反复出现，说明队列条目或 IndexFile 指向了数据之外。',
    ),
    pattern: pattern`pos[:=] ?<#position>,? size[:=] ?<#size>`,
  },
  'file-lookup-failed': {
    lines: `findMappedFileByOffset failure | findMapedFileByOffset failure | findMappedFileByOffset Exception
      Offset is matched, but get file failed | getLastMappedFile has exception | getFirstMappedFile has exception
      getMinOffset has exception | getEarliestMappedFile error | get file queue snapshot failed
      ^getMessage error, offsetPy | ^Failed to getStoreTime | Failed to query store timestamp for commit log offset`,
    verdict: 'depends',
    meaning: say(
      'The broker looked for a position in the log or in a queue, and could not read it.',
      'Broker 查找 CommitLog 或队列中的某个位置，但读不到。',
    ),
    advice: say(
      'Harmless if rare: retention may just have removed the file. If it repeats, check the store.',
      '偶尔出现没有影响：文件可能刚被过期清理删除。如果反复出现，请检查存储。',
    ),
  },
  'file-in-use': {
    lines: `destroy mapped file[REF: | was destroyed once, but still alive | the mappedFile re delete failed
      Found a hanged consume queue file | but hold failed | in flush, hold failed | in commit, hold failed
      in swapMap, hold failed | this file[REF:`,
    verdict: 'depends',
    meaning: say(
      'A file was being removed or closed while a thread still used it. The broker tries a removal again later.',
      '删除或关闭文件时，仍有线程在使用它。Broker 稍后会再次尝试删除。',
    ),
    advice: say(
      'Harmless if it stops within minutes. Otherwise expired files stay, and the disk fills.',
      '如果几分钟内停止，没有影响。否则过期文件删不掉，磁盘会被占满。',
    ),
    next: ['info'],
  },
  'file-not-removed': {
    lines: `deleteExpiredFile has exception | deleteExpiredFile remove failed | deleteExpiredFiles has exception
      deleteExpiredFiles remove failed | ^close file channel * Failed | ^move file */* failed
      this being not executed forever | CleanCommitLogService service has exception
      CleanConsumeQueueService service has exception | ^destroy exception @IndexService | Error in cleaning timerLog
      ConsumeQueue cleans error`,
    verdict: 'depends',
    meaning: say(
      'The broker could not close or remove a file that it no longer needs.',
      'Broker 无法关闭或删除不再需要的文件。',
    ),
    advice: say(
      'No message is lost. If it repeats, see that the disk does not fill.',
      '没有消息丢失。如果反复出现，请留意磁盘不要被占满。',
    ),
    next: ['info'],
  },
  'page-cache-tuning-failed': {
    lines: `scanFilesInPageCache exception | LibC.INSTANCE.mincore error | initPageSize error | isMsgInColdArea group
      scanFileAndSetReadMode exception | ^setFileReadMode | Failed to set MADV_RANDOM | Failed to restore MADV_NORMAL
      swapMap file * Failed | cleanSwapedMap file * Failed | ColdDataCheckService service has e
      ^Unexpected error in warm | cache is not working on BCQ | Failed caching offset and time`,
    verdict: 'depends',
    meaning: say(
      'The broker could not inspect or tune a cache. That changes no data.',
      'Broker 无法查看或调整缓存。数据不受影响。',
    ),
    advice: say('Harmless unless reads are slow.', '只要读取不慢，就没有影响。'),
    next: null,
  },
  'compaction-failed': {
    lines: `do compaction exception | offsetMap put exception | offset map is full | to parent directory exception
      compactionLog exception | ^load compactionLog | load compaction store error | compactionLog mismatch with
      log file mismatch with consumeQueue file | consumeQueue file mismatch with log file
      pullMessageFromMaster exception | roll log and cq exception | do merge replicating and current
      fetch message from master exception | create mapped file or consumerQueue exception
      ^put message * position info failed | append end position info into | ^directory * not empty @compaction
      prepare to * pull message failed | pull message responseHeader is null | ^Pull Message error, response code`,
    verdict: 'needs-action',
    meaning: say(
      "The broker could not load, copy or write a compacted topic's own files.",
      'Broker 无法加载、复制或写入 Compaction Topic 自己的文件。',
    ),
    advice: say(
      'Delete nothing under compaction/: it may hold the only copy of old messages. Check the disk and the store.',
      '不要删除 compaction/ 下的任何内容：旧消息可能只有这一份。请检查磁盘和存储。',
    ),
  },
  'compaction-without-key': {
    lines: 'have no key, will not put in compaction log | ^message has no keys',
    verdict: 'depends',
    meaning: say(
      'A message for a compacted topic has no key, so that topic does not keep it.',
      '发往 Compaction Topic 的消息没有 Key，该 Topic 不会保留它。',
    ),
    advice: say(
      'If it is needed, have the producer set a key and send it again.',
      '如果需要这条消息，请让生产者设置 Key 后重新发送。',
    ),
    next: null,
  },
};
