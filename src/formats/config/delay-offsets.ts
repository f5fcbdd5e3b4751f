import { FormatError, ifWellFormed } from '../errors.js';
import { decodeTableFile, type DataVersion, type TableDocument, type TableFile } from './document.js';
import { enclose, formatDocument, formatValue, withoutDirectives } from './format.js';
import type { ConfigQuirk } from './quirks.js';
import { readOffsets } from './tables.js';
import { LINE_FEED } from './text.js';
import type { ConfigValue } from './values.js';

/** `config/delayOffset.json` (`DelayOffsetSerializeWrapper`). */
export interface DelayOffsets {
  /** For each delay level, counted from 1, the next queue offset of its queue to deliver. */
  offsetTable: Map<number, bigint>;
  dataVersion?: DataVersion;
  quirks: ConfigQuirk[];
}

export const DELAY_OFFSET_FORMAT: TableFile<Map<number, bigint>> = {
  tableName: 'offsetTable',
  readTable: (scanner) => readOffsets(scanner, '"offsetTable"'),
  alwaysVersioned: false,
};

/** Reads `delayOffset.json`. */
export function decodeDelayOffsets(bytes: Uint8Array): DelayOffsets {
  const { table, common } = decodeTableFile(bytes, DELAY_OFFSET_FORMAT);
  return { offsetTable: table?.value ?? new Map<number, bigint>(), ...common };
}

type Template = TableDocument<Map<number, bigint>>;

/** A slave writes one line. fastjson 1 keeps the levels on the line of their brace, and fastjson2 gives each its own. */
type Layout = 'one-line' | 'fastjson1' | 'fastjson2';

/**
 * Writes `delayOffset.json` as a broker would, in a form that every release reads.
 *
 * `template` is the file to be replaced. If it decodes, its layout, `dataVersion` and unknown fields carry over.
 * They are written anew, not spliced in, so that no comment or missing quote comes along with them.
 */
export function encodeDelayOffsets(offsetTable: ReadonlyMap<number, bigint>, template?: Uint8Array): Uint8Array {
  const old = template && ifWellFormed(() => decodeTableFile(template, DELAY_OFFSET_FORMAT));
  const layout = old?.table ? layoutOf(template!, old.table.start) : 'fastjson1';
  const pretty = layout !== 'one-line';

  const fields = new Map(keptFields(old).map(([name, value]) => [name, formatValue(value, 1, pretty)]));
  fields.set('offsetTable', formatTable(offsetTable, old?.table?.value, layout));
  return formatDocument(fields, pretty);
}

function layoutOf(template: Uint8Array, tableStart: number): Layout {
  if (!template.subarray(template.indexOf(0x7b), tableStart).includes(LINE_FEED)) return 'one-line';
  const afterBrace = template[tableStart + 1];
  return afterBrace === LINE_FEED || afterBrace === 0x0d ? 'fastjson2' : 'fastjson1';
}

function keptFields(old: Template | undefined): [string, ConfigValue][] {
  if (!old) return [];
  // Where the table is missing, an unknown field is most likely the old one, misspelt, and would mislead a reader.
  const fields = [...old.rest].filter(([name]) => old.table ?? name === 'dataVersion');
  return withoutDirectives(fields);
}

function formatTable(table: ReadonlyMap<number, bigint>, old: Map<number, bigint> | undefined, layout: Layout): string {
  // The broker's hash map has the levels in ascending order only while they are few.
  const sameLevels = old?.size === table.size && [...old.keys()].every((level) => table.has(level));
  const levels = sameLevels ? [...old.keys()] : [...table.keys()].sort((a, b) => a - b);
  const entries = levels.map((level) => {
    const offset = table.get(level)!;
    if (level === (level | 0) && offset === BigInt.asIntN(64, offset)) return `${level}:${offset}`;
    throw new FormatError('config-value', `A broker cannot read level ${level} at offset ${offset}.`, 0);
  });
  if (layout === 'fastjson1' && entries.length > 0) return `{${entries.join(',')}\n\t}`;
  return enclose('{}', entries, 1, layout !== 'one-line');
}
