import { isExceptionLine, isStackFrame, parseLogLine, type LogLine } from '../../formats/broker-log.js';
import { detached } from '../../formats/line-splitter.js';
import type { LineCounts } from './report.js';
import { Sighting, type Case, type Rule } from './rule.js';
import { ruleFinder, RULES } from './rules.js';
import { UnknownLines } from './unknown-lines.js';

/** The lines that make one entry. */
export interface Group {
  rule: Rule;
  variant: Case;
  example: Sighting;
  count: number;
  firstLogged?: string;
  lastLogged?: string;
  standsForOthers?: true;
}

const MAX_GROUPS_OF_A_CASE = 50;
/** Ample for a line that prints a whole record, with all but the longest properties. */
const MAX_LINE = 8192;
const NO_CASE: Case = {};

/** Sorts lines into groups as they come. Its memory depends on the table of rules, not on the input. */
export class Tally {
  readonly lines: LineCounts = {
    total: 0,
    explained: 0,
    routine: 0,
    stackTrace: 0,
    unknownWarnings: 0,
    unknownOther: 0,
  };
  readonly unknownWarnings = new UnknownLines();
  readonly unknownOther = new UnknownLines();

  private readonly byRule = new Map<Rule, Map<Case, Map<string | undefined, Group>>>(
    RULES.map((rule) => [rule, new Map()]),
  );
  private readonly findRule = ruleFinder(RULES);
  private readonly findInfoRule = ruleFinder(RULES.filter(({ atInfo }) => atInfo));
  /** A flood is a few lines in turn, so the latest are kept with their groups. */
  private readonly recent: { line: LogLine; group: Group }[] = [];

  constructor(private readonly isSlave: boolean) {}

  /** In the order of the rules, and then of first appearance. */
  get groups(): Group[] {
    return [...this.byRule.values()].flatMap((cases) => [...cases.values()].flatMap((groups) => [...groups.values()]));
  }

  add(whole: string): void {
    const raw = whole.length > MAX_LINE ? whole.slice(0, MAX_LINE) : whole;
    if (!/\S/.test(raw)) return;
    this.lines.total++;
    this.lines[isStackFrame(raw) ? 'stackTrace' : this.sort(parseLogLine(raw))]++;
  }

  private sort(line: LogLine): keyof LineCounts {
    const { time, level, text } = line;
    const isWarning = level === 'WARN' || level === 'ERROR';
    const isRoutine = !isWarning && (level ?? time) !== undefined;
    const group = this.groupOf(line, isRoutine);
    if (group) {
      group.count++;
      if (time !== undefined) {
        if (group.firstLogged === undefined || time < group.firstLogged) group.firstLogged = detached(time);
        if (group.lastLogged === undefined || time > group.lastLogged) group.lastLogged = detached(time);
      }
      return 'explained';
    }
    if (isRoutine) return 'routine';
    if (!isWarning && isExceptionLine(text)) return 'stackTrace';
    const kind = isWarning ? 'unknownWarnings' : 'unknownOther';
    this[kind].add(text);
    return kind;
  }

  private groupOf(line: LogLine, isRoutine: boolean): Group | undefined {
    if (!isRoutine) {
      for (const seen of this.recent) {
        if (seen.line.text === line.text && seen.line.thread === line.thread) return seen.group;
      }
    }
    const rule = (isRoutine ? this.findInfoRule : this.findRule)(line.text);
    if (!rule) return undefined;
    const group = this.place(rule, line);
    if (this.recent.push({ line, group }) > 4) this.recent.shift();
    return group;
  }

  private place(rule: Rule, line: LogLine): Group {
    const match = rule.pattern?.exec(line.text);
    const sighting = new Sighting(line, match?.groups ?? {}, this.isSlave);
    const variant = (match && rule.cases?.find(({ when }) => !when || when(sighting))) ?? NO_CASE;
    const cases = this.byRule.get(rule)!;
    let groups = cases.get(variant);
    if (!groups) cases.set(variant, (groups = new Map<string | undefined, Group>()));

    const { by = [], worst } = variant;
    const key = typeof by === 'function' ? by(sighting) : by.map((name) => sighting.text(name)).join(' ');
    const isOver = groups.size >= MAX_GROUPS_OF_A_CASE;
    let group = groups.get(key) ?? (isOver ? groups.get(undefined) : undefined);
    if (!group) {
      group = { rule, variant, example: this.keep(rule, line), count: 0, standsForOthers: isOver || undefined };
      groups.set(isOver ? undefined : detached(key), group);
    } else if (worst !== undefined && Number(sighting.text(worst)) > Number(group.example.text(worst))) {
      group.example = this.keep(rule, line);
    }
    return group;
  }

  private keep(rule: Rule, { time, level, thread, text }: LogLine): Sighting {
    const line = { time: time && detached(time), level, thread: thread && detached(thread), text: detached(text) };
    return new Sighting(line, rule.pattern?.exec(line.text)?.groups ?? {}, this.isSlave);
  }
}
