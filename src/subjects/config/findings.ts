import { defineFindings } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';

export const { FINDINGS, finding } = defineFindings({
  'config-unreadable': {
    severity: 'error',
    meaning: say('Neither a config file nor its .bak can be loaded.', '某个配置文件及其 .bak 都无法加载。'),
    consequence: say(
      'The start fails, and can save empty tables over this and other config files. The next may then succeed.',
      '启动会失败，还可能用空表覆盖这个及其他配置文件。再次启动反而可能成功。',
    ),
    remedy: say(
      "Stop the supervisor. Take a replica's copy, or else rebuild the file.",
      '停掉 systemd 等守护程序。取副本的那一份，或者重建该文件。',
    ),
  },
  'config-falls-back': {
    severity: 'warning',
    meaning: say('A config file cannot be loaded, but its .bak can.', '某个配置文件无法加载，但它的 .bak 可以。'),
    consequence: say(
      'The broker starts from the .bak, which is one save older, and may then overwrite it with the bad file.',
      'Broker 会从 .bak 启动，那是上一次保存的版本；之后还可能用坏文件覆盖它。',
    ),
    remedy: say('Restore the file from its .bak.', '从 .bak 恢复该文件。'),
  },
  'config-backup-unreadable': {
    severity: 'warning',
    meaning: say('A config file is sound, but its .bak is not.', '某个配置文件完好，但它的 .bak 有问题。'),
    consequence: say(
      'Until the next save, the broker has nothing to fall back on.',
      '下次保存之前，Broker 没有可回退的备份。',
    ),
    remedy: say('Write the .bak anew from the file.', '根据该文件重写 .bak。'),
  },
  'config-misread': {
    severity: 'error',
    meaning: say(
      'Some releases read a config file as empty. If they reject it or change a value, this is a warning.',
      '某些版本会把一个配置文件读成空的。如果只是拒绝加载或改变某个值，则为警告。',
    ),
    consequence: say(
      'The broker does not load what the file seems to say.',
      'Broker 加载到的内容与文件看上去的不一样。',
    ),
    remedy: say(
      'Write the file anew, in a form that every release reads alike.',
      '用所有版本都能一致读取的格式重写该文件。',
    ),
  },
  'config-missing': {
    severity: 'error',
    meaning: say(
      'The file of topics, groups or consumer offsets is absent, as is its .bak, from a store that has used it. If the broker may never have saved it, or makes the groups again, this is a warning.',
      '保存 Topic、消费组或消费位点的文件（连同 .bak）丢失了。只有当 Broker 可能从未保存过它，或会自动重建消费组时，才降为警告。',
    ),
    consequence: say('The broker starts with an empty table.', 'Broker 会以空表启动。'),
    remedy: say("Take a replica's copy, or else rebuild the file.", '取副本的那一份，或者重建该文件。'),
  },
  'config-database-damaged': {
    severity: 'error',
    meaning: say(
      'A file of a RocksDB database with topics, groups or consumer offsets is missing or fails a checksum.',
      '保存 Topic、消费组或消费位点的 RocksDB 数据库有文件缺失，或校验和不符。',
    ),
    consequence: say(
      'The broker does not start, or starts without some of the entries.',
      'Broker 无法启动，或启动后缺少部分条目。',
    ),
    remedy: say(
      'Write it anew from the files that are left, and take what is lost from a replica with --peer.',
      '用剩下的文件重写数据库，丢失的部分用 --peer 从副本取回。',
    ),
  },
  'config-import-pending': {
    severity: 'warning',
    meaning: say(
      'A JSON file next to the RocksDB database that replaced it has the higher version counter.',
      '已被 RocksDB 数据库取代的 JSON 文件，版本号反而更高。',
    ),
    consequence: say(
      "From 5.3.1, the next start writes the file's entries over the database's. mqstore shows the database's.",
      '从 5.3.1 起，下次启动会用该文件的条目覆盖数据库的。mqstore 显示的是数据库中的条目。',
    ),
    remedy: say(
      'Unless that is what you want: stop the broker, and move the file and its .bak out of the store.',
      '如果这不是你想要的：停掉 Broker，把该文件及其 .bak 移出存储目录。',
    ),
  },
  'config-import-fails': {
    severity: 'error',
    meaning: say(
      'A JSON file next to the RocksDB database that replaced it cannot be parsed.',
      '已被 RocksDB 数据库取代的 JSON 文件无法解析。',
    ),
    consequence: say(
      'From 5.3.1, the broker does not start, although the table is in the database.',
      '从 5.3.1 起，即使这张表在数据库中，Broker 也无法启动。',
    ),
    remedy: say(
      'Stop the supervisor, and move the file and its .bak out of the store.',
      '停掉 systemd 等守护程序，把该文件及其 .bak 移出存储目录。',
    ),
  },
  'conf-misread': {
    severity: 'warning',
    meaning: say(
      'The broker does not read a line of broker.conf as its author meant it.',
      'Broker 对 broker.conf 中某一行的理解与作者的本意不同。',
    ),
    consequence: say('mqstore goes by what the broker reads.', 'mqstore 以 Broker 读到的为准。'),
    remedy: say('Correct the line.', '请改正这一行。'),
  },
  'config-wiped': {
    severity: 'error',
    meaning: say(
      'A config file reads well, but has lost its content. A start that fails saves such files.',
      '某个配置文件能正常读取，但内容丢了。启动失败时会保存出这样的文件。',
    ),
    consequence: say(
      'The next start loads it as it is and overwrites the .bak. Messages are then repeated or skipped.',
      '下次启动会原样加载它，并覆盖 .bak。之后消息会重复或被跳过。',
    ),
    remedy: say(
      'Stop the supervisor, and restore the table from the .bak.',
      '停掉 systemd 等守护程序，从 .bak 恢复这张表。',
    ),
  },
});
