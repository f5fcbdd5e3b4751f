// Carries topics, groups and consumer offsets to where the broker will look for them. The old place stays as it is.

import { LIGHT_TABLE } from '../../formats/config/consumer-offsets.js';
import type { DataVersion } from '../../formats/config/document.js';
import { draftGroups, draftTopics, encodeConsumerOffsets, encodeTable } from '../../formats/config/drafts.js';
import type { ConfigValue } from '../../formats/config/values.js';
import { say } from '../../formats/voice.js';
import { mergeParts, type PlanPart } from '../../plan/part.js';
import type { ConfigFile } from '../../store/config/config-file.js';
import { LMQ_OFFSET_FILE } from '../../store/config/files.js';
import { furthestOffsets } from '../../store/config/left-behind.js';
import { keep } from '../../survey/config/tables.js';
import type { Survey } from '../../survey/survey.js';
import { chooseSource, writeBoth } from '../config/plan/config-file.js';
import type { RepairContext } from '../subject.js';
import { FINDINGS } from './findings.js';
import { canCarry, findCauses } from './judge.js';

export function planCarry({ survey, edits, wants }: RepairContext): PlanPart {
  const causes = wants('setting-mismatch', 'release-too-old') ? findCauses(survey).filter(canCarry) : [];
  const parts = causes.map((cause): PlanPart => {
    const carries = cause.mismatches.map(({ carry }) => carry!);
    const tables = {
      topics: survey.config.topics!,
      groups: survey.config.groups!,
      offsets: survey.config.consumerOffsets!,
    };
    if (carries.some(({ table, to }) => edits.has(tables[table].file) || edits.has(to)))
      return {
        steps: [],
        notes: [
          say(
            'Run repair again before the start: it then carries the repaired tables over.',
            '启动之前请再运行一次 repair：它会迁移修复好的配置表。',
          ),
        ],
      };
    const steps = carries.map((carry) => {
      const { table, to, own } = carry;
      const { file, loaded } = tables[table];
      const counter = [carry.counter + 1n, loaded?.dataVersion?.counter ?? 0n, table === 'offsets' ? 0n : 1n].reduce(
        (a, b) => (a > b ? a : b),
      );
      const version = { timestamp: BigInt(survey.log.lastTimestamp ?? 0), ...loaded?.dataVersion, counter };
      const bytes =
        table === 'offsets' ? offsetBytes(survey, to, own, version) : entryBytes(survey, table, own, version);
      writeBoth(edits, to, bytes);
      const how = file === to ? 'with a version counter that has the broker import it' : `with all that ${file} holds`;
      return { kind: 'write-config' as const, file: to, description: `Write ${to} and its .bak, ${how}.` };
    });
    return { steps, fixes: ({ code, setting }) => setting === cause.key && Object.hasOwn(FINDINGS, code) };
  });
  return mergeParts(parts);
}

function offsetBytes({ layout, config }: Survey, to: string, own: ConfigFile | undefined, version: DataVersion) {
  const copies = [config.consumerOffsets!, ...(config.consumerOffsets!.elsewhere ?? [])];
  const offsets = furthestOffsets(copies[0]!.loaded, copies.find((each) => each === own)?.loaded);
  const empty = to === LMQ_OFFSET_FILE ? Buffer.from(`{"${LIGHT_TABLE}":{},"offsetTable":{}}`) : undefined;
  // The offsets of a light group on an ordinary topic are only in that file.
  const template =
    own && !own.database ? chooseSource(layout, { config: own, kept: keep(own, () => true) })?.bytes : undefined;
  return encodeConsumerOffsets(offsets, template ?? empty, version);
}

/** Entries keep the fields that mqstore does not know. */
function entryBytes(
  { layout, config }: Survey,
  name: 'topics' | 'groups',
  own: ConfigFile | undefined,
  version: DataVersion,
) {
  const draftOf = (copy: ConfigFile | undefined) => {
    const bytes = copy && chooseSource(layout, { config: copy, kept: keep(copy, () => true) })?.bytes;
    return name === 'topics' ? draftTopics(bytes) : draftGroups(bytes);
  };
  const table = config[name]!;
  const [draft, older] = [draftOf(table), draftOf(own?.loaded && own)];
  const decoded = name === 'topics' ? config.topics!.loaded!.topics : config.groups!.loaded!.groups;
  for (const [key, entry] of decoded)
    if (!draft.entries.has(key))
      draft.entries.set(key, older.entries.get(key) ?? new Map(Object.entries(entry) as [string, ConfigValue][]));
  return encodeTable(draft, version);
}
