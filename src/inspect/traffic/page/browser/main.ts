import type { ChartData } from '../chart-data.js';
import { Chart } from './chart.js';
import { find } from './dom.js';
import type { Span } from './time-axis.js';

/** Fits A4 and Letter. The page is laid out for paper only after `beforeprint`, too late to measure it. */
const PRINT_WIDTH = 680;

const data = JSON.parse(find(document, '#chart-data').textContent) as ChartData;
const whole: Span = [data.start, data.start + data.buckets * data.bucketMs];

find(document, '.without-charts').remove();
find(document, '.charts').hidden = false;
const charts = [...document.querySelectorAll('figure')].map((figure) => new Chart(figure, data, zoom));
const [stormButtons, outButtons] = ['.zoom-storm', '.zoom-out'].map((name) => [
  ...document.querySelectorAll<HTMLElement>(name),
]) as [HTMLElement[], HTMLElement[]];

/** Widens a span to whole buckets, so that the legends' totals are of exactly what is drawn. */
function snap([from, until]: Span): Span {
  const first = Math.min(data.buckets - 1, Math.max(0, Math.floor((from - data.start) / data.bucketMs)));
  const end = Math.max(first + 1, Math.min(data.buckets, Math.ceil((until - data.start) / data.bucketMs)));
  return [data.start + first * data.bucketMs, data.start + end * data.bucketMs];
}

function stormSpan(): Span {
  if (!data.storms[0]) return whole;
  const { start, end } = data.storms[0];
  const margin = Math.max(2 * data.bucketMs, (end - start) / 4);
  return snap([start - margin, end + margin]);
}

function zoom(wanted: Span): void {
  const span = snap(wanted);
  const isWhole = ([from, until]: Span) => from === whole[0] && until === whole[1];
  for (const chart of charts) chart.show(span);
  for (const button of outButtons) button.hidden = isWhole(span);
  for (const button of stormButtons) button.hidden = !isWhole(span) || isWhole(stormSpan());
}

function fit(width?: number): void {
  for (const chart of charts) chart.fit(width);
}

for (const button of stormButtons) {
  if (data.storms.length > 1) button.textContent = 'Zoom to the largest storm';
  button.addEventListener('click', () => zoom(stormSpan()));
}
for (const button of outButtons) button.addEventListener('click', () => zoom(whole));
addEventListener('resize', () => fit());
addEventListener('beforeprint', () => fit(PRINT_WIDTH));
addEventListener('afterprint', () => fit());
zoom(whole);
fit();
