import type { Obstacle } from '../../findings/finding.js';
import { say } from '../../formats/voice.js';
import type { StoreLayout } from '../../store/layout.js';
import { findDuplicates, sizeSettingFindings } from './faults.js';

/** The files are right and the conf is wrong, or it is another broker's conf. Either way it is no basis for a repair. */
export function wrongSizeSetting(layout: StoreLayout): Obstacle | undefined {
  const found = sizeSettingFindings(layout);
  if (found.length === 0) return undefined;
  const remedy = say(
    `${found.map((each) => each.remedy).join(' ')} No data needs to change.`,
    `${found.map((each) => each.remedy).join(' ')}数据无需改动。`,
  );
  const details = found.map(({ message }) => message).join(' ');
  return {
    code: 'size-setting',
    why: say(details, `broker.conf 中的文件大小与实际文件不符：${details}`),
    instead: { remedy },
  };
}

/** Between two files that hold data, only the user can choose. */
export function rivalLogFiles(layout: StoreLayout): Obstacle | undefined {
  const rival = findDuplicates(layout).find(({ isEmpty }) => !isEmpty);
  if (!rival) return undefined;
  const remedy = say(
    'Do not start the broker. Check that both folders belong to this store, see what each file holds with `mqstore dump`, and move the copy that is stale or all zeros away.',
    '不要启动 Broker。确认两个目录都属于这份存储，用 `mqstore dump` 查看各文件的内容，再把过时的或全为零的那份移走。',
  );
  const why = say(
    `${rival.file} and ${rival.original} have the same name, and both hold data.`,
    `${rival.file} 和 ${rival.original} 同名，且都有数据。`,
  );
  return { code: 'needs-your-action', why, instead: { remedy } };
}
