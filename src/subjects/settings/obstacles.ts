import type { Obstacle } from '../../findings/finding.js';
import { importOf, tablesInDatabases } from '../../survey/config/databases.js';
import type { Survey } from '../../survey/survey.js';

/** A change to a table would go to the place that the broker has left, or be overwritten from there. */
export function tablesLeftBehind({ config }: Pick<Survey, 'config'>): Obstacle | undefined {
  const table = [config.topics, config.groups, config.consumerOffsets].find((each) => each?.isLeftBehind);
  const imported = tablesInDatabases(config).find((each) => importOf(each) === 'imports')?.database?.json;
  if (!table && imported) {
    const remedy =
      'To keep the entries of the database, move the file and its .bak out of the store. Otherwise start and stop the broker with no clients.';
    return {
      code: 'needs-your-action',
      why: `The next start can write ${imported.file} over its database.`,
      instead: { remedy },
    };
  }
  if (!table) return undefined;
  return {
    code: 'needs-your-action',
    why: `The broker has moved on from ${table.file} to ${table.elsewhere![0]!.file}, and left entries behind.`,
    instead: { remedy: 'First follow the finding setting-mismatch, and start and stop the broker with no clients.' },
  };
}
