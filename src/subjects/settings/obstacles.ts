import type { Obstacle } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import { importOf, tablesInDatabases } from '../../survey/config/databases.js';
import type { Survey } from '../../survey/survey.js';

/** A change to a table would go to the place that the broker has left, or be overwritten from there. */
export function tablesLeftBehind({ config }: Pick<Survey, 'config'>): Obstacle | undefined {
  const table = [config.topics, config.groups, config.consumerOffsets].find((each) => each?.isLeftBehind);
  const imported = tablesInDatabases(config).find((each) => importOf(each) === 'imports')?.database?.json;
  if (!table && imported) {
    const remedy = say(
      'To keep the entries of the database, move the file and its .bak out of the store. Otherwise start and stop the broker with no clients.',
      '要保留数据库中的条目，请把该文件及其 .bak 移出存储目录。否则请在没有客户端的情况下启停一次 Broker。',
    );
    return {
      code: 'needs-your-action',
      why: say(
        `The next start can write ${imported.file} over its database.`,
        `下次启动可能用 ${imported.file} 覆盖对应的数据库。`,
      ),
      instead: { remedy },
    };
  }
  if (!table) return undefined;
  return {
    code: 'needs-your-action',
    why: say(
      `The broker has moved on from ${table.file} to ${table.elsewhere![0]!.file}, and left entries behind.`,
      `Broker 已从 ${table.file} 改用 ${table.elsewhere![0]!.file}，并遗留了一些条目。`,
    ),
    instead: {
      remedy: say(
        'First follow the finding setting-mismatch, and start and stop the broker with no clients.',
        '请先按诊断项 setting-mismatch 处理，并在没有客户端的情况下启停一次 Broker。',
      ),
    },
  };
}
