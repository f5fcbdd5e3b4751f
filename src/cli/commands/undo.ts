import type { Command } from 'commander';
import { listRepairs, undoRepair, type PastRepair, type UndoResult } from '../../repair/executor/undo.js';
import { count, number, size } from '../../text/wording.js';
import { formatTime, parseZone, type Zone } from '../../text/zone.js';
import type { PlanFlags } from '../run-plan.js';
import { addCommand, addWritingFlags, EXIT, logDirOption, NO_COST, type Session } from '../session.js';
import { out, printJson } from '../terminal.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

type Flags = PlanFlags & { list?: boolean };

const PATHS_SHOWN = 20;

const HELP = helpOf(
  say(
    `It restores every byte, and refuses once a broker has run on the repaired store.`,
    `逐字节还原。Broker 在修复后的存储上运行过之后，会拒绝执行。`,
  ),
  `
  mqstore undo /data/store --list
  mqstore undo /data/store`,
);

export function addUndo(program: Command, session: Session): void {
  addWritingFlags(addCommand(program, 'undo', say('take the last repair back', '撤销最近一次修复')))
    .option('--list', say('show past repairs and the space they hold', '显示过去的修复及其占用的空间'))
    .option(
      '--conf <file>',
      say(
        "the broker's broker.conf, for the store and its log folders",
        'Broker 的 broker.conf，用于得知存储目录和 CommitLog 目录',
      ),
    )
    .addOption(logDirOption())
    .addHelpText('after', HELP)
    .action(async (given: string | undefined, { list, dryRun = false, brokerIsStopped, conf, logDir, tz }: Flags) => {
      const zone = parseZone(tz);
      if (!list) session.known = { changesNeeded: null, applied: false, cost: NO_COST };
      const store = session.openWith(given, conf, !dryRun && !list);
      if (list) {
        const repairs = await listRepairs(store);
        if (session.json) printJson({ store, ok: true, repairs });
        else renderList(repairs, zone);
        return;
      }
      const signal = session.deferInterrupts();
      const result = await undoRepair(store, { conf, logDirs: logDir, dryRun, brokerIsStopped, signal });
      session.exitCode = result.problems.length > 0 ? EXIT.errors : EXIT.ok;
      if (session.json) printJson({ ok: result.problems.length === 0, dryRun, ...result, cost: NO_COST });
      else renderUndo(result);
    });
}

function renderList(repairs: PastRepair[], zone: Zone): void {
  out.blank();
  if (repairs.length === 0) {
    out.line(say('No repair has run on this store.', '这份存储没有执行过修复。'));
    return;
  }
  const rows = repairs.map(({ id, createdAt, command, state, cost, bytes }) => {
    return [id, formatTime(createdAt, zone), command, state, number(cost.recovered), number(cost.skipped), size(bytes)];
  });
  out.table(
    [
      say('Repair', '修复'),
      say('When', '时间'),
      say('Command', '命令'),
      say('State', '状态'),
      say('Recovered', '找回'),
      say('Skipped', '跳过'),
      say('Space', '空间'),
    ],
    rows,
    [0, 1, 2, 3],
  );
  out.blank();
  out.text(
    say(
      "To free the space of a repair that you will not undo, remove its folder in the store's .mqstore, and in its --backup-dir.",
      '如果不打算撤销某次修复，可以删除它在存储的 .mqstore 中及其 --backup-dir 中的目录，以释放空间。',
    ),
  );
}

function renderUndo({ id, applied, provisional, restored, problems, notes }: UndoResult): void {
  out.blank();
  if (id === undefined) {
    out.line(say('Nothing to undo.', '没有可撤销的修复。'), 'green');
    return;
  }
  out.line(
    say(
      `${applied ? 'Took' : 'Would take'} back repair ${id}${restored.length > 0 ? ':' : ', which had changed nothing yet.'}`,
      `${applied ? '已' : '将'}撤销修复 ${id}${restored.length > 0 ? '：' : '，它还没有做任何修改。'}`,
    ),
  );
  for (const file of restored.slice(0, PATHS_SHOWN)) out.line(`  ${file}`);
  if (restored.length > PATHS_SHOWN)
    out.line(
      say(
        `  and ${count(restored.length - PATHS_SHOWN, 'more path')}`,
        `  另有 ${number(restored.length - PATHS_SHOWN)} 个路径`,
      ),
    );
  for (const problem of problems) out.line(problem, 'red');
  if (!applied)
    out.line(
      say(
        `Dry run${provisional ? ', provisional since the store is live' : ''}: nothing was written.`,
        `试运行${provisional ? '（存储正在使用，结果仅供参考）' : ''}：没有写入任何内容。`,
      ),
    );
  else if (problems.length === 0)
    out.line(
      say(
        'The store is as it was before that repair, with the faults it had then.',
        '存储已回到那次修复之前的状态，当时的问题也都还在。',
      ),
      'green',
    );
  out.notes(...notes);
}
