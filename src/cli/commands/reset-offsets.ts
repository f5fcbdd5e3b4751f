import { Option, type Command } from 'commander';
import { planOffsetReset, type OffsetResetPlan } from '../../repair/plan-reset.js';
import type { OffsetMove } from '../../subjects/offsets/plan/moves.js';
import type { OffsetResetOptions } from '../../subjects/offsets/plan/selection.js';
import type { SurveyOptions } from '../../survey/survey.js';
import { count, excerpt, number } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import { collect, parseWhole } from '../numbers.js';
import { renderPlan, renderPlanHeading } from '../render/plan.js';
import { addPlanFlags, runPlan, type PlanFlags } from '../run-plan.js';
import { addCommand, type Session } from '../session.js';
import { out } from '../terminal.js';
import { parseTime } from '../time.js';
import { say } from '../../formats/voice.js';
import { helpOf } from '../help.js';

interface Flags extends PlanFlags, Pick<OffsetResetOptions, 'allGroups' | 'newGroup' | 'peer'> {
  group?: string[];
  topic?: string[];
  queue?: number;
  to?: 'start' | 'end';
  toTime?: string;
  toOffset?: bigint;
}

const HELP = helpOf(
  say(
    `Stop the broker and the group's consumers first. Run it on the master.`,
    `请先停掉 Broker 和该消费组的消费者。请在 Master 上运行。`,
  ),
  `
  mqstore reset-offsets /data/store --group billing --to-time 2h --dry-run
  mqstore reset-offsets /data/store --all-groups --peer /mnt/slave/store`,
);

export function addResetOffsets(program: Command, session: Session): void {
  const target = (flags: string, description: string) => {
    const option = new Option(flags, description);
    return option.conflicts(['to', 'toTime', 'toOffset', 'peer'].filter((name) => name !== option.attributeName()));
  };
  const command = addCommand(program, 'reset-offsets', say('move a consumer group', '重置消费组的位点'))
    .option('--group <name>', say('the group to move (repeatable)', '要重置的消费组（可重复）'), collect)
    .option('--all-groups', say("move every group but the broker's own", '重置 Broker 内置消费组之外的所有消费组'))
    .option(
      '--new-group',
      say('with --group: allow a name that the store does not know', '与 --group 同用：允许存储中不存在的名字'),
    )
    .option('--topic <name>', say('on this topic only (repeatable)', '只针对该 Topic（可重复）'), collect)
    .option('--queue <id>', say('with --topic: on this queue only', '与 --topic 同用：只针对该队列'), (id) =>
      Number(parseWhole(id)),
    )
    .addOption(
      target(
        '--to <where>',
        say('to the oldest message, or past the newest', '重置到最早的消息，或最新的消息之后'),
      ).choices(['start', 'end']),
    )
    .addOption(
      target(
        '--to-time <time>',
        say(
          'to the first message stored since: 2h, or "2025-03-01 14:30:00"',
          '重置到该时间之后存储的第一条消息：2h 或 "2025-03-01 14:30:00"',
        ),
      ),
    )
    .addOption(
      target('--to-offset <n>', say('with --topic: to this queue offset', '与 --topic 同用：重置到该位点')).argParser(
        parseWhole,
      ),
    )
    .addOption(
      target(
        '--peer <store>',
        say("to the further of this store's offset and a replica's", '取这份存储与副本的位点中较大的那个'),
      ),
    );
  addPlanFlags(command)
    .addHelpText('after', HELP)
    .action((given: string | undefined, flags: Flags) => {
      const { group: groups, allGroups, newGroup, topic: topics, queue: queueId, peer } = flags;
      const makePlan = (store: string, options: SurveyOptions, zone: Zone) => {
        const to = flags.toTime === undefined ? (flags.to ?? flags.toOffset) : parseTime(flags.toTime, zone);
        return planOffsetReset(store, { ...options, groups, allGroups, newGroup, topics, queueId, to, peer });
      };
      return runPlan(session, given, flags, makePlan, { render: renderReset, checksStore: false });
    });
}

const MOVES_SHOWN = 40;

function renderReset(plan: OffsetResetPlan, zone: Zone): void {
  (plan.moves.length === 0 ? renderPlan : renderMoves)(plan, zone);
}

function renderMoves({ moves, steps, provisional, cost, notes }: OffsetResetPlan, zone: Zone): void {
  renderPlanHeading(provisional);
  for (const { kind, description } of steps) if (kind !== 'set-offset') out.paragraph('  ', description);
  // Where not all fit, those that cost the most must.
  const weight = ({ skipped, replayed }: OffsetMove) => (skipped ? 2 ** 48 + skipped : (replayed ?? 0));
  const shown = new Set(moves.toSorted((a, b) => weight(b) - weight(a)).slice(0, MOVES_SHOWN));
  const rows = moves.filter((move) => shown.has(move)).map((move) => rowOf(move, zone));
  out.table(
    [
      say('Group', '消费组'),
      say('Queue', '队列'),
      say('From', '原位点'),
      say('Stored', '存储时间'),
      say('To', '新位点'),
      say('Stored', '存储时间'),
      say('Replays', '重复消费'),
      say('Skips', '跳过'),
    ],
    rows,
    [0, 1, 3, 5],
  );
  if (moves.length > shown.size)
    out.line(
      say(
        `  and ${count(moves.length - shown.size, 'more offset')} (--json lists them)`,
        `  另有 ${number(moves.length - shown.size)} 个位点（--json 会列出）`,
      ),
    );
  out.blank();
  const unknown = moves.filter(({ replayed }) => replayed === null).length;
  if (unknown < moves.length)
    out.line(
      say(
        `Messages: ${number(cost.duplicated)} replayed, ${number(cost.skipped)} skipped.`,
        `消息：重复消费 ${number(cost.duplicated)} 条，跳过 ${number(cost.skipped)} 条。`,
      ),
      'bold',
    );
  if (unknown > 0)
    out.line(
      say(
        `For ${count(unknown, 'offset')}, what was read is not known: the table gives the most.`,
        `有 ${number(unknown)} 个原位点未知：表中的条数按上限估算。`,
      ),
      'bold',
    );
  out.notes(...notes);
}

function rowOf(move: OffsetMove, zone: Zone): string[] {
  const { group, topic, queueId, from, to, minOffset, maxOffset, replayed, skipped } = move;
  const when = (offset: bigint, time: number | null) => {
    if (time !== null) return formatTime(time, zone);
    if (offset >= maxOffset) return offset > maxOffset ? say('past the end', '超出末尾') : say('the end', '末尾');
    return offset < minOffset ? 'expired' : 'unreadable';
  };
  const atMost = (messages: bigint) =>
    messages > 0n ? say(`up to ${number(messages)}`, `最多 ${number(messages)}`) : '0';
  return [
    excerpt(group),
    `${excerpt(topic)}/${queueId}${move.guessed ? ' ?' : ''}`,
    ...(from === null ? [say('none', '无'), ''] : [number(from), when(from, move.fromTime)]),
    number(to),
    when(to, move.toTime),
    replayed === null ? atMost(maxOffset - to) : number(replayed),
    skipped === null ? atMost(to - minOffset) : number(skipped),
  ];
}
