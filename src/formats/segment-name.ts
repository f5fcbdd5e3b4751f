/** A log or queue file is named for the offset of its first byte, in 20 digits. */
export function encodeSegmentName(start: number): string {
  return String(start).padStart(20, '0');
}

export function decodeSegmentName(name: string): number | undefined {
  const start = /^\d{20}$/.test(name) ? Number(name) : NaN;
  return Number.isSafeInteger(start) ? start : undefined;
}
