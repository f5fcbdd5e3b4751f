/** The largest config file that is read. `consumerOffset.json` reaches tens of megabytes on a busy broker. */
export const MAX_CONFIG_BYTES = 128 * 1024 * 1024;

/** How deep objects and lists may nest. A broker's own files stay under ten levels. */
export const MAX_CONFIG_DEPTH = 64;

/** The most entries, list items, objects and lists in one file. Each costs far more memory decoded than its few bytes on disk. */
export const MAX_CONFIG_ENTRIES = 8_000_000;
