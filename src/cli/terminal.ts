import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { toExactJson } from '../formats/exact-json.js';
import { asText } from '../formats/safe-text.js';
import { say } from '../formats/voice.js';

const SCHEMA_VERSION = 1;

/** Chinese has no spaces, and can be broken before any of its characters. */
const WORD = /(?:`[^`]*`|[^ ])(?:`[^`]*`|[^ \u4e00-\u9fff])* */g;

type Style = 'red' | 'yellow' | 'green' | 'bold' | 'dim';

/** Lines for a person to read. Everything that passes through here is made safe to print. */
export class Lines {
  private readonly width: number;

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.width = stream.isTTY ? Math.max(40, Math.min(120, stream.columns)) : Infinity;
  }

  blank(): void {
    this.stream.write('\n');
  }

  /** One unbroken line, as a command or a table row must be. */
  line(text: string, style?: Style): void {
    const colours = this.stream.isTTY && !process.env.NO_COLOR;
    this.stream.write(`${style && colours ? styleText(style, asText(text), { stream: this.stream }) : asText(text)}\n`);
  }

  /** On a terminal, wraps at spaces and indents to the width of `lead`. A command in backticks stays whole. */
  paragraph(lead: string, text: string, style?: Style): void {
    let line = lead;
    for (const word of asText(text).match(WORD) ?? []) {
      if (this.stream.isTTY && line.length > lead.length && widthOf(line + word.trimEnd()) > this.width) {
        this.line(line.trimEnd(), style);
        line = ' '.repeat(widthOf(lead));
      }
      line += word;
    }
    this.line(line.trimEnd(), style);
  }

  /** A paragraph with no lead. */
  text(text: string, style?: Style): void {
    this.paragraph('', text, style);
  }

  notes(...notes: string[]): void {
    for (const note of notes) this.paragraph(say('Note: ', '注意：'), note);
  }

  /** The command to run next. */
  command(line: string): void {
    this.line(say(`  Run:  ${line}`, `  运行：${line}`), 'bold');
  }

  /** Columns are right-aligned, except those that `left` names. */
  table(header: string[], rows: string[][], left: number[] = []): void {
    const all = [header, ...rows].map((row) => row.map(asText));
    const widths = header.map((_, column) => all.reduce((width, row) => Math.max(width, widthOf(row[column]!)), 0));
    all.forEach((row, i) => {
      const cells = row.map((cell, column) => pad(cell, widths[column]!, left.includes(column)));
      this.line(`  ${cells.join('  ')}`.trimEnd(), i === 0 ? 'dim' : undefined);
    });
  }
}

/** In columns. `stringWidth` is too slow for every cell of a long dump, and nearly all of them are ASCII. */
export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

export function pad(cell: string, width: number, isLeft: boolean): string {
  const spaces = ' '.repeat(width - widthOf(cell));
  return isLeft ? cell + spaces : spaces + cell;
}

export const out = new Lines(process.stdout);

export function printJson(document: object, indent = '  '): void {
  process.stdout.write(`${toExactJson({ schemaVersion: SCHEMA_VERSION, ...document }, indent)}\n`);
}
