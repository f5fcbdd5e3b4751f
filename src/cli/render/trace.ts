import { listSome } from '../../survey/config/names.js';
import { count, excerpt, number } from '../../text/wording.js';
import { formatTime, type Zone } from '../../text/zone.js';
import type {
  ScanReason,
  GivenUpMessage,
  TracedMessage,
  TraceEvent,
  TraceReading,
  TraceReport,
} from '../../inspect/trace/report.js';
import { renderFindings } from './findings.js';
import { out } from '../terminal.js';

const READINGS: Record<TraceReading, string> = {
  'offset-id': 'an offset id',
  'physical-offset': 'a physical offset',
  'unique-key': "a client's message id (UNIQ_KEY)",
  key: 'a key',
};

const SCAN_REASONS: Record<ScanReason, string> = {
  requested: 'as asked',
  'not-found': 'as the key index does not lead to it',
  'no-index': 'as no key index that can be read covers it',
  'no-key': 'as the message has no UNIQ_KEY to look up',
  'many-records': 'as the key index has too many entries for it',
  crashed: 'as the broker did not stop cleanly',
  repaired: 'as a repair has written to it',
  damage: 'as the key index, the log or a queue did not read as expected',
  state: 'as the key index cannot show how this message stands',
};

/** Sixteen retries by two groups fit. */
const MAX_ROWS = 120;

export function renderTrace(report: TraceReport, zone: Zone): void {
  const { messages, more, givenUp, notes } = report;
  if (report.found) {
    if (report.miss) out.text(report.miss.message);
    for (const [reading, name] of Object.entries(READINGS)) {
      const found = messages.filter(({ readAs }) => readAs === reading).length;
      const isCut = more && reading === messages.at(-1)!.readAs;
      if (found > 0) out.line(`Read as ${name}: ${count(found, 'message')}${isCut ? ' of several' : ''}.`);
    }
    for (const message of messages) renderMessage(message, zone);
    if (givenUp.length > 0) out.blank();
    renderGivenUp(givenUp);
    renderFindings([...new Set(messages.flatMap(({ findings }) => findings))]);
  } else if (givenUp.length > 0) {
    renderGivenUp(givenUp);
  } else {
    renderNotFound(report, zone);
  }
  if (report.found || more !== null || notes.length > 0 || report.live) out.blank();
  if (report.found) renderSearch(report);
  if (more) {
    out.line(
      `${count(more.records, 'record')} have this key. Raise --limit, trace one by its offset, or list them all:`,
    );
    out.command(more.command);
  }
  out.notes(...notes);
  if (report.live) out.line('A broker is running on this store. It saves the offsets of groups every few seconds.');
}

function renderSearch({ searched: { index, scanReason } }: TraceReport): void {
  if (scanReason) out.text(`Searched the whole log, ${SCAN_REASONS[scanReason]}.`);
  if (!index) return;
  const bytes = index.gaps.reduce((sum, { minOffset, maxOffset }) => sum + Number(maxOffset - minOffset), 0);
  const gaps = bytes > 0 ? `, and ${count(bytes, 'byte')} of the log that it does not cover` : '';
  out.text(`Searched the key index under ${count(index.topics, 'topic')}${gaps}. --scan reads the whole log.`);
}

function renderGivenUp(messages: readonly GivenUpMessage[]): void {
  for (const { repair, topic, queueId, queueOffset, physicalOffset } of messages) {
    const offset = physicalOffset === null ? '' : `, at offset ${number(physicalOffset)}`;
    const place = `${excerpt(topic)}/${queueId}, queue offset ${number(queueOffset)}`;
    out.text(`Given up by repair ${repair}: the message in ${place}${offset}.`, 'red');
  }
  for (const file of new Set(messages.map(({ exportFile }) => exportFile)))
    out.line(`What could be read of it is in ${file}`);
}

function renderNotFound({ query, miss, searched }: TraceReport, zone: Zone): void {
  const { records, firstTime, lastTime } = searched;
  out.line(`Not found: no message has ${excerpt(query)} as its id or key.`, 'yellow');
  if (miss) out.text(miss.message);
  if (miss?.command) out.command(miss.command);
  if (firstTime === null || lastTime === null) out.line('The log holds no records.');
  else
    out.line(
      `Searched ${count(records, 'record')}, stored from ${formatTime(firstTime, zone)} to ${formatTime(lastTime, zone)}.`,
    );
  if (miss?.readAs !== 'offset-id')
    out.text('A key must match in whole, and in case. Its message may have expired, or be on another broker.');
}

function renderMessage(message: TracedMessage, zone: Zone): void {
  const { uniqueKey, keys, tags, state } = message;
  const labels = [
    `topic ${excerpt(message.topic)}`,
    ...(keys.length > 0 ? [`${keys.length > 1 ? 'keys' : 'key'} ${excerpt(keys.join(' '))}`] : []),
    ...(tags === null ? [] : [`tag ${excerpt(tags)}`]),
  ];
  out.blank();
  out.line(`Message ${uniqueKey === null ? 'without an id' : excerpt(uniqueKey)}: ${labels.join(', ')}`, 'bold');
  out.line(`Sent from ${message.bornHost} at ${formatTime(message.bornTimestamp, zone)}, by its own clock.`);
  const rows = rowsOf(message.events, zone);
  const left = rows.length - MAX_ROWS;
  if (left > 1) rows.splice(MAX_ROWS / 2, left, ['', '', `(${number(left)} more rows; --json has them all)`]);
  out.table(['Time', 'Offset', 'Event'], rows, [0, 2]);
  const isTrouble = ['stuck', 'skipped', 'unqueued', 'unserved'].includes(state);
  out.text(message.summary, isTrouble ? 'red' : 'bold');
  out.notes(...message.notes);
}

/** A due time is no record, so it goes where its time falls among those that follow. */
function rowsOf(events: readonly TraceEvent[], zone: Zone): string[][] {
  const rows: string[][] = [];
  let due: { time: number; text: string }[] = [];
  const addDue = (until: number) => {
    for (const { time, text } of due.filter(({ time }) => time <= until).sort((a, b) => a.time - b.time)) {
      rows.push([formatTime(time, zone), '', text]);
    }
    due = due.filter(({ time }) => time > until);
  };
  for (const event of events) {
    addDue(event.storeTimestamp);
    rows.push([formatTime(event.storeTimestamp, zone), number(event.physicalOffset), describe(event)]);
    const { dueAt = null, dueIsAssumed, fate } = event.wait ?? {};
    if (dueAt === null || fate === 'cancelled' || (fate === 'replaced' && event.wait!.level === null)) continue;
    const outcome = fate === 'stuck' || fate === 'skipped' ? `, but ${fate}` : '';
    due.push({ time: dueAt, text: `due${dueIsAssumed ? ' by the default delay table' : ''}${outcome}` });
  }
  addDue(Infinity);
  return rows;
}

function describe(event: TraceEvent): string {
  const { kind, wait, attempt = 0 } = event;
  const position = `queue offset ${number(event.queueOffset)}`;
  const queue = `${excerpt(event.topic)}/${event.queueId}, ${position}${readers(event)}`;
  const parked =
    wait && (wait.level === null ? 'parked as a timer' : `parked at delay level ${wait.level}, ${position}`);
  const place = parked ?? `stored in ${queue}`;
  const again = event.repeated ? 'sent again: ' : '';
  const group = excerpt(event.group ?? '');
  switch (kind) {
    case 'stored':
    case 'parked':
      return again + place;
    case 'delivered':
      return `delivered ${event.repeated ? 'again ' : ''}to ${queue}`;
    case 'recovered':
      return `recovered by mqstore: ${parked ?? `delivered to ${queue}`}`;
    case 'retry':
      return `retry ${attempt} for ${group}: ${place}`;
    case 'dead-lettered':
      return `dead-lettered by ${group}: ${place}`;
    case 'half':
      return `${again}stored as a transaction's half message`;
    case 'checked-back':
      return `check-back ${attempt}: the broker asked the producer`;
    case 'committed':
      return `committed: ${place}`;
    case 'rolled-back':
      return 'rolled back';
    case 'abandoned':
      return `abandoned: moved to ${queue}`;
    case 'timer-rolled':
      return 'not yet due: parked again by the timer wheel';
    case 'cancelled':
      return 'asked to be cancelled';
    case 'placeholder':
      return `placeholder in ${queue}`;
  }
}

function readers({ queued, consumers = [] }: TraceEvent): string {
  if (queued === false) return '; not in that queue';
  const part = (label: string, passed: boolean | null) => {
    const groups = consumers.filter((each) => each.passed === passed).map(({ group }) => group);
    return groups.length > 0 ? `; ${label} ${listSome(groups)}` : '';
  };
  const flying = consumers.filter(({ inFlight }) => inFlight).map(({ group }) => group);
  return (
    part('passed by', true) +
    part('not yet by', false) +
    part('no usable offset for', null) +
    (flying.length > 0 ? `; in flight for ${listSome(flying)}` : '')
  );
}
