/** The traffic page's `browser/` folder and uPlot, as scripts/page-assets.js bundles them. */
declare module 'virtual:page-assets' {
  /** `hash` is the text's name in a Content-Security-Policy. */
  export const script: { text: string; hash: string };
  export const style: { text: string; hash: string };
  /** uPlot's. */
  export const licence: string;
}
