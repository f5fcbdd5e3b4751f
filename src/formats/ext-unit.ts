import { getInt64, requireBytes, viewOf } from './bytes.js';
import { FormatError } from './errors.js';

/** Where the fields of a `CqExtUnit` lie. */
export enum EXT_AT {
  size = 0,
  tagsCode = 2,
  storeTimestamp = 10,
  bitmapLength = 18,
}
export const EXT_HEADER_SIZE = 20;

/** A unit of a file in `consumequeue_ext/`. A queue unit's `extPosition` leads to it. */
export interface ExtUnit {
  /** The next unit begins this many bytes later. */
  size: number;
  tagsCode: bigint;
  storeTimestamp: number;
  /** Shows which groups' SQL filters may match. Empty without `enableCalcFilterBitMap`. */
  bitmap: Uint8Array;
}

/** 0 unless the lengths of the header there add up. */
export function extSizeAt(view: DataView, at: number): number {
  const size = view.getInt16(at);
  return size >= EXT_HEADER_SIZE && size === EXT_HEADER_SIZE + view.getInt16(at + EXT_AT.bitmapLength) ? size : 0;
}

/** Reads one ext unit. Undefined where the units of its file end. */
export function decodeExtUnit(bytes: Uint8Array, position = 0): ExtUnit | undefined {
  const view = viewOf(bytes);
  requireBytes(bytes, position, 2, 'An ext unit');
  const size = view.getInt16(position);
  if (size < 1) return undefined;
  requireBytes(bytes, position, Math.max(size, EXT_HEADER_SIZE), 'An ext unit');
  if (extSizeAt(view, position) === 0)
    throw new FormatError('bad-lengths', `The bitmap of an ext unit does not fit its size, ${size}.`, position);
  return {
    size,
    tagsCode: view.getBigInt64(position + EXT_AT.tagsCode),
    storeTimestamp: getInt64(view, position + EXT_AT.storeTimestamp),
    bitmap: new Uint8Array(bytes.subarray(position + EXT_HEADER_SIZE, position + size)),
  };
}
