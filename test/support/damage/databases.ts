// Harm to the files of a RocksDB database.
import fs from 'node:fs';
import path from 'node:path';
import { flip } from './records.js';

const at = (file, share) => Math.floor(fs.statSync(file).size * share);

export const FILE_HARMS = {
  lost: (file) => fs.rmSync(file),
  cut: (file, share = 0.5) => fs.truncateSync(file, at(file, share)),
  flipped: (file, share = 0.1) => flip(file, at(file, share), 0x10),
};

/** The folders of the databases with a sample's queues and config. */
export const databasesOf = (copy) =>
  fs
    .readdirSync(copy.store, { recursive: true })
    .flatMap((name) =>
      path.basename(name) === 'CURRENT' && /^(config|consumequeue)/.test(name) ? path.dirname(name) : [],
    )
    .sort();

/** A database's tables, its MANIFEST and CURRENT, as paths in the store. */
export const partsOf = (copy, folder) =>
  fs
    .readdirSync(copy.file(folder))
    .flatMap((name) => (/\.sst$|^MANIFEST|^CURRENT/.test(name) ? `${folder}/${name}` : []))
    .sort();

/** The table that has this text in its keys or properties: of several, the newest. */
export const tableWith = (copy, folder, text) =>
  partsOf(copy, folder)
    .map((name) => copy.file(name))
    .findLast((file) => file.endsWith('.sst') && fs.readFileSync(file).includes(text));

export const manifestOf = (copy, folder) => copy.file(partsOf(copy, folder).find((name) => name.includes('MANIFEST')));
