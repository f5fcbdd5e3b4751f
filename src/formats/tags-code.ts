/** Java's `String.hashCode` of a record's tags: the tagsCode of an ordinary unit. */
export function hashTags(tags: string): number {
  let hash = 0;
  for (let i = 0; i < tags.length; i++) hash = (Math.imul(hash, 31) + tags.charCodeAt(i)) | 0;
  return hash;
}

/** Whether some delay table, which counts in whole seconds, makes `tagsCode` the due time of this record. */
export function isDueTime(tagsCode: number, storeTimestamp: number): boolean {
  const delay = tagsCode - storeTimestamp;
  return delay >= 0 && delay % 1000 === 0;
}
