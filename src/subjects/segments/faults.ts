import path from 'node:path';
import { lackingSizeSettings } from '../../broker/load-files.js';
import type { Doubt, DraftFinding } from '../../findings/finding.js';
import { OLD_KEYS } from '../../formats/broker-settings.js';
import { decodeSegmentName } from '../../formats/segment-name.js';
import type { PlanPart } from '../../plan/part.js';
import { storePath, type StoreLayout } from '../../store/layout.js';
import { holdsOnlyZeros } from '../../store/read.js';
import type { Survey } from '../../survey/survey.js';
import { finding } from './findings.js';
import { say } from '../../formats/voice.js';

export function sizeSettingFindings(layout: StoreLayout): DraftFinding[] {
  const sizes = {
    mappedFileSizeCommitLog: layout.logFileSize,
    mappedFileSizeConsumeQueue: layout.queueFileSize,
    mapperFileSizeBatchConsumeQueue: layout.special.batch.fileSize,
    mappedFileSizeConsumeQueueExt: layout.special.ext.fileSize,
  };
  return (Object.keys(sizes) as (keyof typeof sizes)[]).flatMap((key) => {
    const configured = layout.settings[key];
    if (configured === undefined || configured === sizes[key]) return [];
    const message = `broker.conf sets ${key} to ${configured}, but the files have ${sizes[key]} bytes.`;
    // Releases read one spelling or the other, and some start without the files whose size they do not expect.
    const old = OLD_KEYS.find((each) => each.key === key && layout.conf?.properties.has(each.old))?.old;
    const lines = [key, ...(old ? [old] : [])].map((name) => `${name}=${sizes[key]}`);
    return finding('segment-size-setting', message, {
      remedy: say(`Set ${lines.join(' and ')} in broker.conf.`, `在 broker.conf 中设置 ${lines.join(' 和 ')}。`),
    });
  });
}

export function noteLackingSizes({ survey }: { survey: Survey }): PlanPart {
  const notes = lackingSizeSettings(survey.layout).map(({ line }) =>
    say(
      `This broker.conf lacks ${line}. Do not start the broker without that line: its files have that size.`,
      `这份 broker.conf 缺少 ${line}。没有这一行不要启动 Broker：它的文件就是这个大小。`,
    ),
  );
  return { steps: [], notes };
}

/** A log file with the name of one in another folder. Paths are as reports show them. */
interface Duplicate {
  file: string;
  /** The one that is read. */
  original: string;
  isEmpty: boolean;
}

/** What a broker does with a duplicate depends on the order in which it happens to load the folders. */
export function unknownDuplicates({ layout }: Survey): Doubt[] {
  return layout.log.duplicates.map((file) => ({
    what: `Whether the start cuts the log at ${storePath(layout.root, file)}, which has the name of another log file.`,
    toSettle: say('Follow the finding segment-duplicate first.', '请先按诊断项 segment-duplicate 处理。'),
  }));
}

export function findDuplicates({ root, log }: StoreLayout): Duplicate[] {
  return log.duplicates.map((duplicate) => {
    const original = log.segments.find(({ start }) => start === decodeSegmentName(path.basename(duplicate)));
    const [file, kept] = [duplicate, original?.path ?? path.basename(duplicate)].map((each) => storePath(root, each));
    return { file: file!, original: kept!, isEmpty: holdsOnlyZeros(duplicate) };
  });
}
