/** An element that the page's markup always has. */
export function find(within: ParentNode, selector: string): HTMLElement {
  return within.querySelector<HTMLElement>(selector)!;
}

/** A colour that page.css names. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
