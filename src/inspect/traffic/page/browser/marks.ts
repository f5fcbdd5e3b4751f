import uPlot from 'uplot';
import type { ChartData } from '../chart-data.js';
import { colour } from './dom.js';

/** The strip above a plot that holds the marks of exposed sends, in CSS pixels. */
export const MARK_LANE = 16;

/** A storm of seconds must still show in a chart of days. */
const MIN_STORM_WIDTH = 4;

function canvasX(plot: uPlot, time: number): number {
  return plot.valToPos(time, 'x', true);
}

export function shadeStorms(plot: uPlot, { storms }: ChartData): void {
  const { ctx, bbox } = plot;
  const lane = MARK_LANE * uPlot.pxRatio;
  ctx.save();
  ctx.fillStyle = colour('storm');
  for (const { start, end } of storms) {
    const from = Math.max(bbox.left, canvasX(plot, start));
    const until = Math.min(bbox.left + bbox.width, canvasX(plot, end));
    if (!(until >= from)) continue;
    const width = Math.max(until - from, MIN_STORM_WIDTH * uPlot.pxRatio);
    ctx.fillRect((from + until - width) / 2, bbox.top - lane, width, bbox.height + lane);
  }
  ctx.restore();
}

export function markExposedSends(plot: uPlot, { exposedTimes }: ChartData): void {
  const { ctx, bbox } = plot;
  const unit = uPlot.pxRatio;
  ctx.save();
  ctx.fillStyle = colour('exposed');
  for (const x of new Set(exposedTimes.map((time) => Math.round(canvasX(plot, time))))) {
    if (x >= bbox.left - 1 && x <= bbox.left + bbox.width + 1) {
      ctx.fillRect(x - unit, bbox.top - (MARK_LANE - 2) * unit, 2 * unit, (MARK_LANE - 6) * unit);
    }
  }
  ctx.restore();
}
