import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'start-cuts-sound-log': {
    severity: 'error',
    meaning: say(
      'A setting, or a release older than the store, makes recovery take a sound record for damage.',
      '某个配置项，或比存储更旧的版本，会让恢复过程把完好的记录当作损坏。',
    ),
    consequence: say(
      'The next start ends the log there, and deletes the later log files.',
      '下次启动会把 CommitLog 截断在那里，并删除之后的 CommitLog 文件。',
    ),
    remedy: say(
      'Stop the supervisor, and change the setting or the release.',
      '停掉 systemd 等守护程序，修改配置或更换版本。',
    ),
  },
  'clock-behind-log': {
    severity: 'warning',
    meaning: say(
      "The log's last record lies in the future: the broker's clock was fast, or this machine's is slow.",
      'CommitLog 最后一条记录的时间在未来：Broker 的时钟快了，或本机的时钟慢了。',
    ),
    consequence: say(
      'Delayed messages from that time are delivered early. Until it has passed, checks of transactions wait, and a search by time can miss messages.',
      '那段时间的延迟消息会提前投递。到达那个时间之前，事务回查会一直等待，按时间查询也可能漏掉消息。',
    ),
    remedy: say(
      'Compare the clocks. If an early delivery does harm, start the broker only when that time has passed.',
      '请核对时钟。如果提前投递有害，请等过了那个时间再启动 Broker。',
    ),
  },
  'disk-nearly-full': {
    severity: 'error',
    meaning: say(
      'The disk is so full that a broker deletes log files ahead of time. If they hold nothing unread, this is a warning. On a copy of a store it is information.',
      '磁盘太满，Broker 会提前删除 CommitLog 文件。如果其中没有未消费的消息，则为警告。对于存储的拷贝，仅作提示。',
    ),
    consequence: say(
      'About a minute after the start, the oldest log files go, read or not. Above 90%, sends are refused.',
      '启动约一分钟后，最早的 CommitLog 文件就会被删除，不论是否已消费。使用率超过 90% 时还会拒绝发送。',
    ),
    remedy: say(
      'Free space on that disk, but delete nothing in the store. Until consumers have caught up, you can set cleanFileForciblyEnable=false and fileReservedTime=100000.',
      '请在该磁盘上腾出空间，但不要删除存储目录中的任何内容。在消费者追平之前，可以设置 cleanFileForciblyEnable=false 和 fileReservedTime=100000。',
    ),
  },
  'timer-file-unloadable': {
    severity: 'error',
    meaning: say(
      'The timer wheel has the wrong size, or timerlog/ holds something that is not one of its files.',
      '时间轮文件的大小不对，或 timerlog/ 中有不属于它的内容。',
    ),
    consequence: say(
      'The broker does not start, and a failed start can empty config/delayOffset.json.',
      'Broker 无法启动，而启动失败可能清空 config/delayOffset.json。',
    ),
    remedy: say(
      'Stop the supervisor. Rebuild the timer files from the log.',
      '停掉 systemd 等守护程序。根据 CommitLog 重建定时消息的文件。',
    ),
  },
});
