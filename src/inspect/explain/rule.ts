import type { Place } from '../../findings/finding.js';
import type { LogLine } from '../../formats/broker-log.js';
import { QUEUE_UNIT_SIZE } from '../../formats/queue-unit.js';
import type { Said } from '../../formats/voice.js';
import { number } from '../../text/wording.js';
import type { Verdict } from './report.js';
import type { Next, StoreFacts, Tie } from './store-facts.js';

const FIELD = /<([:#@%])(\w+)(?:-(\w+))?>/g;

/** A line, with the fields that its rule's pattern found. The field `exception` is the deepest cause in its trace. */
export class Sighting {
  constructor(
    readonly line: LogLine,
    readonly fields: Record<string, string | undefined>,
    /** Whether the user or `broker.conf` says that the broker is a slave. */
    readonly isSlave: boolean,
  ) {}

  has(name: string): boolean {
    return this.fields[name] !== undefined;
  }

  text(name: string): string {
    return this.fields[name] ?? '';
  }

  int(name: string): bigint {
    return BigInt(this.text(name));
  }

  /** Whether the line has every field that the sentence names. */
  canFill(sentence: string): boolean {
    return [...sentence.matchAll(FIELD)].every(([, , name, less]) => this.has(name!) && (!less || this.has(less)));
  }

  /**
   * Puts the fields into a sentence: `<:name>` as it is, `<#name>` as a number, `<#a-b>` as a difference, `<@name>` as
   * the queue offset of that byte, and `<%name>` as a percentage. A part in braces is left out if it lacks a field.
   */
  fill<Text extends string>(sentence: Text): Text {
    return sentence
      .replace(/\{([^{}]*)\}/g, (_, part: string) => (this.canFill(part) ? part : ''))
      .replace(FIELD, (_, sign: string, name: string, less?: string) => {
        if (sign === ':') return this.text(name);
        if (sign === '%') return `${Math.round(Number(this.text(name)) * 100)}%`;
        const value = this.int(name) - (less ? this.int(less) : 0n);
        return number(sign === '@' ? value / BigInt(QUEUE_UNIT_SIZE) : value);
      }) as Text;
  }

  /** Undefined if the line came without its thread. */
  isOn(thread: string): boolean | undefined {
    return this.line.thread?.includes(thread);
  }
}

/** What a line says. What a case leaves out comes from its rule. */
export interface Case {
  /** The case applies if the line, its stack trace or its `<thread>` has one of these phrases. */
  has?: string;
  /** The case applies if the pattern matches, and this holds. With neither `has` nor `when`, the match is enough. */
  when?: (line: Sighting) => boolean;
  verdict?: Verdict;
  /** A string has its fields filled in. */
  meaning?: Said | ((line: Sighting) => Said);
  advice?: Said;
  /** Has its fields filled in. `verify` if it is absent or lacks a field, and null if no command helps. */
  next?: Next | null;
  /** A kind whose lines, at about the same time, say nothing more. They are counted with these. */
  absorbs?: string;

  // The rest counts only where the pattern matches.

  /** The fields that make lines different entries. Lines that differ only in others are one. */
  by?: readonly string[] | ((line: Sighting) => string);
  /** The field whose highest value picks an entry's example. */
  worst?: string;
  place?: (line: Sighting) => Place;
  tie?: (line: Sighting, store: StoreFacts) => Tie | undefined;
  /** A physical offset that the broker had written just before it logged this. */
  writtenAt?: string;
}

/** One thing that brokers log. By itself it explains a line whose numbers are missing or in an unknown form. */
export interface Rule extends Case {
  /** A line or an exception that has one of these phrases is of this kind. `phrases.ts` has their form. */
  lines: string;
  verdict: Verdict;
  meaning: Said;
  /** Goes before the advice, also where that comes from the exception. */
  caution?: Said;
  /** Sees the line, and below it the lines of its exceptions. */
  pattern?: RegExp;
  /** The first of these that applies. */
  cases?: readonly Case[];
}

/** By kind. */
export type Rules = Readonly<Record<string, Rule>>;

/** A pattern in which `<#name>` is a whole number, and `<:name>` a name such as a topic's or a group's. */
export function pattern({ raw }: TemplateStringsArray): RegExp {
  const source = raw
    .join('')
    .replace(/<#(\w+)>/g, String.raw`(?<$1>-?\d{1,19})(?!\d)`)
    .replace(/<:(\w+)>/g, String.raw`(?<$1>[^\s,@]{1,255})`);
  return new RegExp(source, 'i');
}
