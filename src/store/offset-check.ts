/** Where an offset lies with respect to the log's or a queue's files. */
export interface OffsetCheck {
  /**
   * - `in-range`: from `min` up to, but not including, `max`
   * - `expired`: below `min`
   * - `beyond-data`: at or above `max`, in the unwritten part of a file
   * - `beyond-files`: at or above `max`, and past the last file
   * - `missing-file`: between two files that do not follow each other
   */
  status: 'in-range' | 'expired' | 'beyond-data' | 'beyond-files' | 'missing-file';
  min: bigint;
  /** The next offset to be written. A cursor may rest here. */
  max: bigint;
}

interface Bounds {
  min: number;
  max: number;
  filesEnd: number;
  hasFile: (offset: number) => boolean;
}

export function checkOffset(offset: bigint, bounds: Bounds): OffsetCheck {
  return { status: statusOf(offset, bounds), min: BigInt(bounds.min), max: BigInt(bounds.max) };
}

function statusOf(offset: bigint, { min, max, filesEnd, hasFile }: Bounds): OffsetCheck['status'] {
  if (offset >= filesEnd) return 'beyond-files';
  if (offset < min) return 'expired';
  if (!hasFile(Number(offset))) return 'missing-file';
  return offset < max ? 'in-range' : 'beyond-data';
}
