import fs from 'node:fs';
import path from 'node:path';
import { sample } from '../../support/fixtures.js';
import { javaCommand, warmFiles } from './java.js';
import { SMALL_FILES, writeConf, writeRunConf } from './settings.js';
import { OWN_NETWORK, runTool } from './tools.js';

/** Runs a release once and keeps what halves the work of every later start: its classes, and RocksDB unpacked. */
export function rehearse(release) {
  const { dir, classes, rocksDb } = warmFiles(release);
  if (fs.existsSync(classes)) return;
  const home = fs.mkdtempSync(path.join(dir, 'rehearsal-'));
  try {
    const empty = sample(path.join(home, 'sample'));
    writeConf(empty, SMALL_FILES);
    const draft = path.join(home, 'classes.jsa');
    const command = javaCommand(release, 'Rehearsal', { home, archive: `-XX:ArchiveClassesAtExit=${draft}` });
    runTool([...OWN_NETWORK, ...command, writeRunConf(empty, {}, home)]);
    const unpacked = fs.readdirSync(home).find((name) => name.startsWith('librocksdbjni'));
    if (unpacked) fs.renameSync(path.join(home, unpacked), rocksDb);
    fs.renameSync(draft, classes);
  } finally {
    fs.rmSync(home, { recursive: true, force: true });
  }
}
