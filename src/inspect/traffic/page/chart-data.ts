/** What the page hands to its script, as JSON. It holds no names: the legends are part of the page's markup. */
export interface ChartData {
  start: number;
  bucketMs: number;
  buckets: number;
  /** The zone's distance from UTC in minutes at each bucket's edges, so that the reader's own zone plays no part. */
  zoneOffsets: number[];
  /** Largest first. */
  storms: { start: number; end: number }[];
  exposedTimes: number[];
  /** By bucket, for each entry of a chart's legend. */
  layers: Record<Measure, number[][]>;
}

export type Measure = 'bytes' | 'records' | 'retries';
